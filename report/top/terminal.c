#include "report/top/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <wchar.h>

#include "lib/base/escape.h"
#include "lib/base/text.h"

enum {
	WAIT_MS = 200,
	ESCAPE_WAIT_MS = 50,
	TAB_STOP = 4,
	WIDEST_TEXT = 4096,
	CONTROL_L = 12,
	DELETE = 127
};

/* Global, as signal handlers need it. */
static struct {
	volatile sig_atomic_t stop_signal, is_open;
	SCREEN *screen;
	struct termios modes;
	char reset[256];
	size_t reset_length;
	bool has_colour;
} terminal;

static void leave_at_once(int signal_number)
{
	if (terminal.is_open) {
		(void)!write(STDOUT_FILENO, terminal.reset, terminal.reset_length);
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
	}
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

/* A second Ctrl-C does not wait for a slow read or for the recorder. */
static void ask_to_leave(int signal_number)
{
	if (terminal.stop_signal && signal_number != SIGHUP)
		leave_at_once(signal_number);
	terminal.stop_signal = signal_number;
}

void terminal_catch_signals(void)
{
	static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
	static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
				       SIGTTOU, SIGURG,  SIGWINCH};
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) || action.sa_handler == SIG_IGN)
			continue;
		action = (struct sigaction){.sa_handler = ask_to_leave, .sa_flags = SA_RESTART};
		for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
			if (number == faults[i])
				action.sa_handler = leave_at_once;
		}
		for (size_t i = 0; i < ARRAY_LENGTH(harmless); i++) {
			if (number == harmless[i])
				action.sa_handler = SIG_DFL;
		}
		sigaction(number, &action, NULL);
	}
}

int terminal_stop_signal(void)
{
	return terminal.stop_signal;
}

static const char *capability(const char *name)
{
	const char *value = tigetstr(name);
	return (intptr_t)value == -1 ? "" : or_empty(value);
}

struct error *terminal_check(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_new(
			"standard %s is not a terminal; for a pipe or a file, use " OPREPORT,
			isatty(STDOUT_FILENO) ? "input" : "output");
	bool is_known = setupterm(NULL, STDOUT_FILENO, &(int){0}) == OK;
	bool is_able = is_known && *capability("cup");
	if (is_known)
		del_curterm(cur_term);
	return is_able ? NULL
		       : error_new(
				 "a terminal of type '%s' cannot show a full screen; set TERM, as to xterm, or use " OPREPORT,
				 or_empty(getenv("TERM")));
}

struct error *terminal_open(void)
{
	setlocale(LC_CTYPE, "");
	tcgetattr(STDIN_FILENO, &terminal.modes);
	terminal.screen = newterm(NULL, stdout, stdin);
	if (!terminal.screen)
		return error_new("cannot set the terminal up; use " OPREPORT);
	snprintf(terminal.reset, sizeof(terminal.reset), "%s%s%s%s", capability("sgr0"),
		 capability("cnorm"), capability("rmkx"), capability("rmcup"));
	terminal.reset_length = strlen(terminal.reset);
	terminal.is_open = true;
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	terminal.has_colour = !*or_empty(getenv("NO_COLOR")) && has_colors() &&
			      start_color() == OK && use_default_colors() == OK;
	for (short colour = COLOR_RED; terminal.has_colour && colour <= COLOR_CYAN; colour++)
		init_pair(colour, colour, -1);
	return NULL;
}

void terminal_close(void)
{
	if (!terminal.screen)
		return;
	endwin();
	terminal.is_open = false;
	delscreen(TAKE(terminal.screen));
}

void terminal_wait(int other_fd)
{
	struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {other_fd, POLLIN, 0}};
	poll(watched, ARRAY_LENGTH(watched), WAIT_MS);
	if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		terminal.stop_signal = SIGHUP;
}

int terminal_next_key(void)
{
	static const int keys[][2] = {
		{ERR, PRESSED_NOTHING},
		{KEY_UP, PRESSED_UP},
		{KEY_DOWN, PRESSED_DOWN},
		{KEY_LEFT, PRESSED_LEFT},
		{KEY_RIGHT, PRESSED_RIGHT},
		{KEY_PPAGE, PRESSED_PAGE_UP},
		{KEY_NPAGE, PRESSED_PAGE_DOWN},
		{KEY_HOME, PRESSED_HOME},
		{KEY_END, PRESSED_END},
		{KEY_BTAB, PRESSED_BACK_TAB},
		{KEY_ENTER, PRESSED_ENTER},
		{KEY_BACKSPACE, PRESSED_BACKSPACE},
		{'\b', PRESSED_BACKSPACE},
		{DELETE, PRESSED_BACKSPACE},
		{KEY_F(1), '?'},
	};
	int key = getch();
	if (key == CONTROL_L)
		clearok(curscr, true);
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (key == keys[i][0])
			return keys[i][1];
	}
	return key > 0 && key <= UCHAR_MAX ? key : PRESSED_OTHER;
}

int terminal_width(void)
{
	return COLS;
}

int terminal_height(void)
{
	return LINES;
}

void terminal_clear(void)
{
	erase();
}

void terminal_show(void)
{
	refresh();
}

static void use_style(enum style style)
{
	static const struct {
		attr_t attributes;
		short colour;
	} styles[] = {[LOOK_PLAIN] = {A_NORMAL, 0},
		      [LOOK_FAINT] = {A_DIM, 0},
		      [LOOK_STRONG] = {A_BOLD, 0},
		      [LOOK_BAND] = {A_REVERSE, 0},
		      [LOOK_CURSOR] = {A_REVERSE, COLOR_CYAN},
		      [LOOK_ACCENT] = {A_NORMAL, COLOR_CYAN},
		      [LOOK_WARM] = {A_NORMAL, COLOR_GREEN},
		      [LOOK_HOT] = {A_BOLD, COLOR_RED},
		      [LOOK_WARNING] = {A_NORMAL, COLOR_YELLOW}};
	attr_set(styles[style].attributes, terminal.has_colour ? styles[style].colour : 0, NULL);
}

/* Gives false if there is no room. A pen above the screen only measures. */
static bool put_character(struct pen *pen, wchar_t character, int width)
{
	if (pen->skip > 0) {
		pen->skip -= width;
		return true;
	}
	if (pen->x + width > pen->end)
		return false;
	if (pen->y >= 0 && (width || pen->x))
		mvaddnwstr(pen->y, pen->x, &character, 1);
	pen->x += width;
	return true;
}

static bool put_ascii(struct pen *pen, const char *text)
{
	while (*text && put_character(pen, *text, 1))
		text++;
	return !*text;
}

/* Its width, or -1 if it is unsafe or this locale cannot show it. */
static int decode(const char *text, wchar_t *character, size_t *length)
{
	char bytes[MB_LEN_MAX + 1] = "";
	*length = mbrtowc(character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){0});
	if (*length > MB_LEN_MAX) {
		*length = 1;
		return -1;
	}
	memcpy(bytes, text, *length);
	return visible_width(bytes) == 1 ? wcwidth(*character) : -1;
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	if (pen->y >= 0)
		use_style(style);
	bool fits = true;
	int start = pen->x - pen->skip, origin = pen->x, last = pen->x;
	for (size_t length = 1, count = 0; *text && fits && count < WIDEST_TEXT;
	     text += length, count++) {
		wchar_t character;
		int width = decode(text, &character, &length), before = pen->x;
		if (*text == '\t') {
			int column = pen->x - pen->skip - start;
			fits = put_ascii(pen, &"    "[column % TAB_STOP]);
		} else if (width >= 0) {
			fits = put_character(pen, character, width);
		}
		for (size_t i = 0; width < 0 && *text != '\t' && i < length && fits; i++) {
			char escaped[8];
			snprintf(escaped, sizeof(escaped), "\\x%02x", (unsigned char)text[i]);
			fits = put_ascii(pen, escaped);
		}
		if (pen->x > before)
			last = width > 0 ? before : pen->x - 1;
	}
	if (fits || pen->y < 0 || pen->end <= origin)
		return;
	/* The mark of a cut takes the place of a whole character, which may be a wide one. */
	pen->x = pen->x < pen->end ? pen->x : last;
	put_character(pen, MB_CUR_MAX > 1 ? L'\u2026' : L'~', 1);
	pen_fill(pen, style, pen->end);
}

void pen_fill(struct pen *pen, enum style style, int until)
{
	use_style(style);
	pen->skip = 0;
	while (pen->x < until && put_character(pen, L' ', 1))
		continue;
}

void pen_bar(struct pen *pen, enum style style, double fraction, int width)
{
	static const wchar_t full_block = L'\u2588'; /* the next seven are each an eighth thinner */
	int end = pen->x + width;
	use_style(style);
	for (int eighths = (int)(fraction * width * 8 + 0.5); eighths > 0 && pen->x < end;
	     eighths -= 8) {
		wchar_t block = eighths >= 8 ? full_block : full_block + 8 - eighths;
		if (!put_character(pen, MB_CUR_MAX > 1 ? block : eighths >= 4 ? L'#' : L' ', 1))
			break;
	}
}

int text_columns(const char *text)
{
	struct pen pen = {.y = -1, .end = WIDEST_TEXT};
	pen_text(&pen, LOOK_PLAIN, text);
	return pen.x;
}

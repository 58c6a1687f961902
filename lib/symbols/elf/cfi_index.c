#include "lib/symbols/elf/cfi_index.h"

#include <dwarf.h>
#include <endian.h>

#include "lib/symbols/elf/decompress.h"

enum {
	VALUE_FORMAT = 0x0f,
	VALUE_BASE = 0x70,
	LONGEST_HEAD = 20, /* of an entry: a 64-bit length and a 64-bit id */
	LONGEST_ENTRY = 4 << 20,
	LONGEST_CIE = 1024,
	LARGEST_TABLE = 256 << 20,
	ONE_ENTRY = 256, /* what is read at a time for a look-up, and for a scan */
	MANY_ENTRIES = 64 << 10,
	BYTES_WORTH_A_READ = 1024,
	ROOM_FOR_LAST_ENTRY = 4096,
	MOST_KEPT_BYTES = 4 << 20
};

/* A CIE or an FDE, past its length and its id. `end` is the position of the next one. */
struct entry {
	struct cursor body;
	uint64_t end;
	bool is_cie;
	uint64_t cie_position;
};

static uint64_t read_number(const struct cfi_index *index, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & VALUE_FORMAT) {
	case DW_EH_PE_absptr:
		return index->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
	case DW_EH_PE_uleb128:
		return cursor_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_sleb128(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* `end` is the position of the cursor's end. `header` is that of .eh_frame_hdr, or 0 outside it. */
static uint64_t read_address(const struct cfi_index *index, struct cursor *cursor, uint8_t encoding,
			     uint64_t end, uint64_t header)
{
	uint64_t own = end - cursor_left(cursor), value = read_number(index, cursor, encoding);
	if ((encoding & VALUE_BASE) == DW_EH_PE_pcrel)
		value += own;
	else if ((encoding & VALUE_BASE) == DW_EH_PE_datarel && header)
		value += header;
	else if (encoding & VALUE_BASE)
		cursor->failed = true;
	return index->is_64_bit ? value : (uint32_t)value;
}

uint64_t cfi_read_location(const struct cfi_index *index, const struct cfi_fde *fde,
			   struct cursor *cursor)
{
	return read_address(index, cursor, fde->cie->address_encoding, fde->end_position, 0);
}

static struct cursor read_bytes(struct cfi_index *index, uint64_t position, size_t size)
{
	if (!index->debug_frame)
		return segment_reader_read(&index->reader, position, size);
	struct cursor all = cursor_over(index->debug_frame, index->debug_frame_size);
	cursor_bytes(&all, position);
	return size < cursor_left(&all) ? cursor_over(all.at, size) : all;
}

static bool read_entry(struct cfi_index *index, uint64_t position, struct entry *entry)
{
	struct cursor head = read_bytes(index, position, LONGEST_HEAD);
	uint64_t length = cursor_u32(&head);
	bool is_long = length == UINT32_MAX;
	length = is_long ? cursor_u64(&head) : length;
	if (head.failed || length > LONGEST_ENTRY)
		return false;
	position += is_long ? 12 : 4;
	*entry = (struct entry){read_bytes(index, position, length), .end = position + length};
	if (cursor_left(&entry->body) != length)
		return false;
	uint64_t id = is_long ? cursor_u64(&entry->body) : cursor_u32(&entry->body);
	entry->is_cie = index->debug_frame ? id == (is_long ? UINT64_MAX : UINT32_MAX) : !id;
	entry->cie_position =
		index->debug_frame ? id : position - (is_long ? id : (uint64_t)(int32_t)id);
	return true;
}

static bool read_augmentation(const struct cfi_index *index, const char *letters,
			      struct cursor *body, struct cfi_cie *cie)
{
	cie->is_signal = strchr(letters, 'S') != NULL;
	if (*letters != 'z')
		return !*letters || !strcmp(letters, "S");
	cie->has_augmentation_data = true;
	uint64_t size = cursor_uleb128(body);
	const void *bytes = cursor_bytes(body, size);
	if (!bytes)
		return false;
	struct cursor data = cursor_over(bytes, size);
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = cursor_u8(&data);
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			read_number(index, &data, cursor_u8(&data));
	}
	return !data.failed;
}

static bool read_cie(struct cfi_index *index, struct cfi_cie *cie)
{
	struct entry entry;
	if (!read_entry(index, cie->key, &entry) || !entry.is_cie)
		return false;
	struct cursor *body = &entry.body;
	unsigned version = cursor_u8(body);
	const char *letters = cursor_string(body);
	if (version >= 4)
		cursor_u16(body); /* the sizes of an address and of a segment selector */
	cie->code_alignment = cursor_uleb128(body);
	cie->data_alignment = cursor_sleb128(body);
	cie->return_column = version == 1 ? cursor_u8(body) : cursor_uleb128(body);
	if (!read_augmentation(index, letters, body, cie) || body->failed)
		return false;
	cie->size = cursor_left(body);
	if (cie->size > LONGEST_CIE || !(cie->instructions = malloc(cie->size + 1)))
		return false;
	memcpy(cie->instructions, body->at, cie->size);
	return true;
}

bool cfi_index_read(struct cfi_index *index, uint64_t position, struct cfi_fde *fde)
{
	struct entry entry;
	if (!read_entry(index, position, &entry) || entry.is_cie || entry.body.failed)
		return false;
	struct cfi_cie *cie = table_find(&index->cies, &entry.cie_position);
	if (!cie) {
		if (!(cie = table_upsert(&index->cies, &entry.cie_position, NULL)))
			return false;
		cie->is_valid = read_cie(index, cie);
		/* Reading the CIE has moved the window. */
		if (!read_entry(index, position, &entry))
			return false;
	}
	*fde = (struct cfi_fde){.cie = cie, .end_position = entry.end};
	fde->start = cfi_read_location(index, fde, &entry.body);
	fde->size = read_number(index, &entry.body, cie->address_encoding);
	if (cie->has_augmentation_data)
		cursor_bytes(&entry.body, cursor_uleb128(&entry.body));
	fde->instructions = entry.body;
	return cie->is_valid && !entry.body.failed;
}

bool cfi_index_keep_all(struct cfi_index *index)
{
	uint64_t span = index->highest - index->lowest;
	if (index->reader.kept.size)
		return true;
	if (!index->highest || span >= MOST_KEPT_BYTES)
		return false;
	segment_reader_keep(&index->reader, index->lowest, span + ROOM_FOR_LAST_ENTRY);
	return true;
}

bool cfi_index_find(struct cfi_index *index, uint64_t address, struct cfi_fde *fde)
{
	const struct cfi_listing *all = index->listings.items;
	/* Each look-up costs a system call or two, until those have cost as much as reading all. */
	if (index->look_ups++ == (index->highest - index->lowest) / BYTES_WORTH_A_READ)
		cfi_index_keep_all(index);
	size_t after = vector_count_up_to(&index->listings, start, address);
	/* An empty function shares its start with the next one. */
	for (size_t i = after; i && after - i < 16 && all[i - 1].start == all[after - 1].start;
	     i--) {
		if (!cfi_index_read(index, all[i - 1].position, fde))
			continue;
		/* As in libgcc, the table's start counts: a tool that moves code may mend only
		 * that. */
		fde->start = all[i - 1].start;
		if (address - fde->start < fde->size)
			return true;
	}
	return false;
}

static struct error *list_by_scanning(struct cfi_index *index, uint64_t start, uint64_t size)
{
	struct entry entry;
	struct cfi_fde fde;
	index->reader.read_ahead = MANY_ENTRIES;
	for (uint64_t at = start; at - start < size && read_entry(index, at, &entry);
	     at = entry.end) {
		/* The linker leaves the entries of discarded functions at address 0. */
		if (cfi_index_read(index, at, &fde) && fde.start && fde.size)
			TRY(vector_push(&index->listings, (struct cfi_listing){fde.start, at}));
	}
	index->reader.read_ahead = ONE_ENTRY;
	return NULL;
}

static struct error *list_from_header(struct cfi_index *index, const GElf_Phdr *header)
{
	if (header->p_filesz > LARGEST_TABLE)
		return NULL;
	uint64_t base = header->p_vaddr;
	struct cursor table = read_bytes(index, base, header->p_filesz);
	uint64_t end = base + cursor_left(&table);
	uint8_t version = cursor_u8(&table), pointer_encoding = cursor_u8(&table);
	uint8_t count_encoding = cursor_u8(&table), encoding = cursor_u8(&table);
	read_number(index, &table, pointer_encoding);
	uint64_t count = read_number(index, &table, count_encoding);
	if (table.failed || version != 1)
		return NULL;
	/* Linkers write this encoding, the only one that libgcc searches. */
	bool is_usual = encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && index->is_64_bit;
	if (count <= cursor_left(&table) / 8)
		TRY(vector_reserve(&index->listings, count));
	for (; count; count--) {
		struct cfi_listing listing;
		listing.start = is_usual ? base + (uint64_t)(int32_t)cursor_u32(&table)
					 : read_address(index, &table, encoding, end, base);
		listing.position = is_usual ? base + (uint64_t)(int32_t)cursor_u32(&table)
					    : read_address(index, &table, encoding, end, base);
		if (table.failed)
			break;
		TRY(vector_push(&index->listings, listing));
	}
	return NULL;
}

static int compare_listings(const void *left, const void *right)
{
	const struct cfi_listing *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

static void sort_listings(struct cfi_index *index)
{
	for (size_t i = 1; i < index->listings.count; i++) {
		if (index->listings.items[i - 1].start > index->listings.items[i].start) {
			vector_sort(&index->listings, compare_listings);
			return;
		}
	}
}

static struct cfi_index empty_index(const struct elf_file *file)
{
	return (struct cfi_index){.is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64,
				  .cies = TABLE_OF(struct cfi_cie)};
}

struct error *cfi_index_open_eh_frame(struct cfi_index *index, const struct elf_file *file)
{
	*index = empty_index(file);
	TRY(segment_reader_init(&index->reader, file, ONE_ENTRY));
	GElf_Phdr header;
	for (int i = 0; !index->listings.count && gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME)
			TRY(list_from_header(index, &header));
	}
	struct elf_section section;
	if (!index->listings.count && elf_find_section(file->elf, ".eh_frame", &section) &&
	    section.header.sh_type != SHT_NOBITS)
		TRY(list_by_scanning(index, section.header.sh_addr, section.header.sh_size));
	sort_listings(index);
	index->lowest = UINT64_MAX;
	vector_for_each(listing, &index->listings) {
		if (listing->position < index->lowest)
			index->lowest = listing->position;
		if (listing->position > index->highest)
			index->highest = listing->position;
	}
	return NULL;
}

/* Steps over the header of a compressed section, and gives its method (ELFCOMPRESS_*) or 0. */
static unsigned take_compression(const struct cfi_index *index, const struct elf_section *section,
				 struct cursor *bytes, uint64_t *size)
{
	*size = cursor_left(bytes);
	if (section->header.sh_flags & SHF_COMPRESSED) {
		unsigned method = (uint32_t)read_number(index, bytes, DW_EH_PE_absptr);
		*size = read_number(index, bytes, DW_EH_PE_absptr);
		read_number(index, bytes, DW_EH_PE_absptr);
		return method;
	}
	if (!starts_with(section->name, ".zdebug"))
		return 0;
	cursor_bytes(bytes, strlen("ZLIB"));
	*size = be64toh(cursor_u64(bytes));
	return ELFCOMPRESS_ZLIB;
}

struct error *cfi_index_open_debug_frame(struct cfi_index *index, const struct elf_file *file)
{
	*index = empty_index(file);
	struct elf_section section;
	if ((!elf_find_section(file->elf, ".debug_frame", &section) &&
	     !elf_find_section(file->elf, ".zdebug_frame", &section)) ||
	    section.header.sh_type == SHT_NOBITS || !section.header.sh_size ||
	    section.header.sh_size > LARGEST_TABLE)
		return NULL;
	size_t stored_size = section.header.sh_size;
	unsigned char *stored CLEANUP(free) = malloc(stored_size);
	TRY_ALLOC(stored);
	if (pread(file->fd, stored, stored_size, (off_t)section.header.sh_offset) !=
	    (ssize_t)stored_size)
		return NULL;
	struct cursor bytes = cursor_over(stored, stored_size);
	uint64_t size;
	unsigned method = take_compression(index, &section, &bytes, &size);
	if (bytes.failed || !size || size > (method ? LARGEST_TABLE : stored_size))
		return NULL;
	index->debug_frame = method ? malloc(size) : TAKE(stored);
	TRY_ALLOC(index->debug_frame);
	struct error *damage CLEANUP(error_free) =
		method ? decompress_section(method, bytes.at, cursor_left(&bytes),
					    index->debug_frame, size)
		       : NULL;
	index->debug_frame_size = damage ? 0 : size;
	TRY(list_by_scanning(index, 0, size));
	sort_listings(index);
	return NULL;
}

void cfi_index_deinit(struct cfi_index *index)
{
	for (size_t i = 0; i < index->cies.count; i++)
		free(((struct cfi_cie *)table_at(&index->cies, i))->instructions);
	table_deinit(&index->cies);
	vector_free(&index->listings);
	segment_reader_deinit(&index->reader);
	free(TAKE(index->debug_frame));
}

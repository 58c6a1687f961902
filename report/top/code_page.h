/* One function's source or instructions, with the samples of each line. */
#ifndef OPLITE_REPORT_TOP_CODE_PAGE_H
#define OPLITE_REPORT_TOP_CODE_PAGE_H

#include "lib/symbols/dwarf/lines.h"
#include "report/annotate/disassembly.h"
#include "report/annotate/source_text.h"
#include "report/top/page.h"

/* The files of the function that was last shown, so that a refresh reads none. Start from zero. */
struct code_cache {
	row_id function;
	struct binary *binary;
	struct error *no_binary, *no_code;
	struct disassembly code;
	struct line_lookup source_lines; /* a query for each line of the code */
	VECTOR(struct cached_source) sources;
	struct source_proofs proofs;
};

void code_cache_deinit(struct code_cache *cache);
/* Makes the rows from the spots that page_make left. */
struct error *code_page_make(struct page_maker *maker, struct code_cache *cache,
			     const struct source_search *search);

#endif

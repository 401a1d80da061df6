#include "profile/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define FORMAT "kernelscope-journal " KS_VERSION

enum {
    WINDOW_BYTES = 256 * 1024, /* a multiple of any page size */
    RESERVE_BYTES = 2 * KS_MESSAGE_SIZE
};

static size_t round_up(size_t size, size_t step) {
    return (size + step - 1) / step * step;
}

/* Blocks are claimed first, as a full disk or a size limit would otherwise kill the program. */
static int claim_blocks(int file, size_t start, size_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + size > limit.rlim_cur)
        return EFBIG;
    int error;
    do
        error = posix_fallocate(file, (off_t)start, (off_t)size);
    while (error == EINTR);
    return error;
}

static ks_status move_window(ks_journal *journal, size_t needed) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), start = journal->end / page * page;
    size_t size = round_up(journal->end - start + needed, WINDOW_BYTES);
    int file = open(journal->path, O_RDWR | O_CLOEXEC | (journal->window ? 0 : O_CREAT | O_EXCL),
                    S_IRUSR | S_IWUSR);
    int error = file < 0 ? errno : claim_blocks(file, start, size);
    char *window = error ? MAP_FAILED
                         : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file,
                                (off_t)start);
    if (window == MAP_FAILED && !error)
        error = errno;
    if (file >= 0)
        close(file);
    if (error)
        return ks_fail(KS_ERROR_IO,
                       "Could not write the journal '%s': %s. Set TMPDIR to a folder with room.",
                       journal->path, strerror(error));
    if (journal->window)
        munmap(journal->window, journal->window_size);
    journal->window = window;
    journal->window_start = start;
    journal->window_size = size;
    return KS_OK;
}

ks_status ks_journal_create(ks_journal *journal, const char *path) {
    *journal = (ks_journal){.path = strdup(path), .kept_free = RESERVE_BYTES};
    return journal->path ? ks_journal_add(journal, KS_ENTRY_FORMAT, NULL, 0, FORMAT)
                         : ks_out_of_memory();
}

void ks_journal_close(ks_journal *journal) {
    if (journal->window)
        munmap(journal->window, journal->window_size);
    free(journal->path);
    *journal = (ks_journal){0};
}

void ks_journal_use_reserve(ks_journal *journal) {
    journal->kept_free = 0;
}

ks_status ks_journal_add(ks_journal *journal, uint32_t kind, const void *body, size_t size,
                         const char *text) {
    size_t length = text ? strlen(text) + 1 : 0;
    size_t whole = sizeof(ks_journal_entry) + round_up(size + length, sizeof(int64_t));
    if (whole > UINT32_MAX)
        return ks_fail(KS_ERROR_ARGUMENT, "%zu bytes are too many for one journal entry.", whole);
    if (journal->end + whole + journal->kept_free > journal->window_start + journal->window_size) {
        ks_status status = move_window(journal, whole + journal->kept_free);
        if (status != KS_OK)
            return status;
    }
    ks_journal_entry *entry = (void *)(journal->window + (journal->end - journal->window_start));
    if (size)
        memcpy(entry->body, body, size);
    if (length)
        memcpy((char *)entry->body + size, text, length);
    entry->kind = kind;
    /* Readers stop at a size of 0, so they never see half an entry. */
    __atomic_store_n(&entry->size, (uint32_t)whole, __ATOMIC_RELEASE);
    journal->end += whole;
    return KS_OK;
}

static void add_string(ks_text *packed, const char *text) {
    ks_text_add(packed, text ? text : "", (text ? strlen(text) : 0) + 1);
}

/* The table's name, the number of rows, and then each column's cells, with the texts in place.
 * Rows that are added together are read together, so they may refer to each other. */
static ks_status add_rows(ks_journal *journal, const ks_schema *schema, const char *rows,
                          size_t count) {
    ks_text packed = {0};
    add_string(&packed, schema->name);
    ks_text_add(&packed, (const char *)&(int64_t){(int64_t)count}, sizeof(int64_t));
    for (const ks_field *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        for (size_t row = 0; row < count; row++) {
            ks_cell cell;
            memcpy(&cell, rows + row * schema->row_size + field->offset, sizeof cell);
            if (field->type == KS_TEXT)
                add_string(&packed, cell.text);
            else
                ks_text_add(&packed, (const char *)&cell, sizeof cell);
        }
    }
    ks_status status = packed.failed ? ks_out_of_memory()
                                     : ks_journal_add(journal, KS_ENTRY_ROWS, packed.bytes.items,
                                                      packed.bytes.count, NULL);
    free(packed.bytes.items);
    return status;
}

ks_status ks_journal_add_row(ks_journal *journal, const ks_schema *schema, const void *row) {
    return add_rows(journal, schema, row, 1);
}

ks_status ks_journal_add_rows(ks_journal *journal, const ks_table *table, size_t *written) {
    if (*written == table->count)
        return KS_OK;
    const char *first = (const char *)table->rows + *written * table->schema->row_size;
    ks_status status = add_rows(journal, table->schema, first, table->count - *written);
    if (status == KS_OK)
        *written = table->count;
    return status;
}

ks_status ks_journal_add_profile(ks_journal *journal, const ks_profile *profile) {
    ks_status status = KS_OK;
    const ks_table *table;
    for (size_t at = 0; status == KS_OK && (table = ks_profile_table_at(profile, at)); at++)
        status = ks_journal_add_rows(journal, table, &(size_t){0});
    return status;
}

ks_status ks_journal_open(ks_journal_reader *reader, const char *path) {
    *reader = (ks_journal_reader){0};
    struct stat facts;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    void *bytes = MAP_FAILED;
    if (file >= 0 && fstat(file, &facts) == 0)
        bytes = facts.st_size ? mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_SHARED, file, 0)
                              : NULL;
    int error = errno;
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return ks_fail(KS_ERROR_IO, "Could not read '%s': %s.", path, strerror(error));
    *reader = (ks_journal_reader){bytes, (size_t)facts.st_size, 0};
    return KS_OK;
}

void ks_journal_release(ks_journal_reader *reader) {
    if (reader->bytes)
        munmap((void *)reader->bytes, reader->size);
    *reader = (ks_journal_reader){0};
}

ks_status ks_journal_damaged(void) {
    return ks_fail(KS_ERROR_FORMAT, "It is damaged, or from another version of Kernelscope.");
}

bool ks_journal_entry_fits(const ks_journal_entry *entry, size_t body_size) {
    size_t size = entry->size - sizeof *entry;
    return size > body_size && memchr((const char *)entry->body + body_size, 0, size - body_size);
}

static bool take_cell(const char **next, const char *end, ks_type type, ks_cell *cell) {
    size_t left = (size_t)(end - *next);
    size_t size = type == KS_TEXT ? strnlen(*next, left) + 1 : sizeof *cell;
    if (size > left)
        return false;
    if (type == KS_TEXT)
        cell->text = *next;
    else
        memcpy(cell, *next, size);
    *next += size;
    return true;
}

static ks_status read_rows(const ks_journal_entry *entry, ks_profile *profile) {
    const char *next = (const char *)entry->body, *end = (const char *)entry + entry->size;
    ks_cell name, rows;
    if (!take_cell(&next, end, KS_TEXT, &name) || !take_cell(&next, end, KS_INT, &rows))
        return ks_journal_damaged();
    const ks_table *table = ks_profile_table(profile, name.text);
    size_t count = (size_t)rows.integer;
    if (!table || count == 0 || count > entry->size)
        return ks_journal_damaged();
    const ks_schema *schema = table->schema;
    ks_column *columns = calloc(schema->field_count, sizeof *columns);
    ks_cell *cells = calloc(schema->field_count * count, sizeof *cells);
    ks_status status = columns && cells ? KS_OK : ks_out_of_memory();
    for (size_t at = 0; status == KS_OK && at < schema->field_count; at++) {
        const ks_field *field = &schema->fields[at];
        columns[at] = (ks_column){field->name, field->type, &cells[at * count]};
        for (size_t row = 0; status == KS_OK && row < count; row++)
            if (!take_cell(&next, end, field->type, &cells[at * count + row]))
                status = ks_journal_damaged();
    }
    if (status == KS_OK)
        status = ks_profile_append(profile, name.text, columns, schema->field_count, count);
    free(columns);
    free(cells);
    return status;
}

ks_status ks_journal_next(ks_journal_reader *reader, ks_profile *profile,
                          const ks_journal_entry **entry) {
    ks_status status = KS_OK;
    *entry = NULL;
    while (status == KS_OK && !*entry && reader->size - reader->position >= sizeof **entry) {
        const ks_journal_entry *next = (const void *)(reader->bytes + reader->position);
        size_t size = __atomic_load_n(&next->size, __ATOMIC_ACQUIRE);
        if (size == 0)
            break;
        if (size % sizeof(int64_t) || size > reader->size - reader->position)
            return ks_journal_damaged();
        if (reader->position == 0) {
            if (!ks_journal_entry_fits(next, 0) || strcmp((const char *)next->body, FORMAT) != 0)
                return ks_journal_damaged();
        } else if (next->kind == KS_ENTRY_ROWS) {
            status = read_rows(next, profile);
        } else {
            *entry = next;
        }
        reader->position += size;
    }
    return status;
}

/* Files. */
#include "harness.h"

#define READ_WRITE (GENERIC_READ | GENERIC_WRITE)
#define AT_END (~(ULONGLONG)0)

struct disk {
    HANDLE port;
    HANDLE file;
};

static struct disk overlapped_file(const char *path, DWORD flags) {
    struct disk disk = {
        new_port(0), open_file(path, READ_WRITE, 0, OPEN_EXISTING, FILE_FLAG_OVERLAPPED | flags)};
    assert_ptr_equal(CreateIoCompletionPort(disk.file, disk.port, KEY, 0), disk.port);
    return disk;
}

static struct request *request_at(ULONGLONG offset) {
    struct request *request = new_request();
    request->overlapped.Offset = (DWORD)offset;
    request->overlapped.OffsetHigh = (DWORD)(offset >> 32);
    return request;
}

static void write_at(struct disk disk, ULONGLONG offset, const char *text) {
    struct request *request = request_at(offset);
    DWORD size = (DWORD)strlen(text);
    assert_starts(ERROR_OF(WriteFile(disk.file, text, size, NULL, &request->overlapped)));
    assert_packet(disk.port, request, 0, size);
}

static void expect_at(struct disk disk, ULONGLONG offset, const char *text) {
    struct request *request = request_at(offset);
    assert_starts(ERROR_OF(ReadFile(disk.file, request->data, 100, NULL, &request->overlapped)));
    assert_packet(disk.port, request, 0, strlen(text));
    assert_string_equal(request->data, text);
}

TEST(overlapped_transfers_use_their_offset_and_leave_the_file_pointer) {
    struct disk disk = overlapped_file(file_with("0123456789", 10), 0);
    assert_int_equal(SetFilePointer(disk.file, 1, NULL, FILE_BEGIN), 1);
    write_at(disk, 4, "ab");
    expect_at(disk, 3, "3ab6789");
    assert_int_equal(SetFilePointer(disk.file, 0, NULL, FILE_CURRENT), 1);
}

TEST(an_offset_has_a_high_half) {
    struct disk disk = overlapped_file(file_with("low", 3), 0);
    write_at(disk, ((ULONGLONG)1 << 32) + 1, "high");
    expect_at(disk, ((ULONGLONG)1 << 32) + 2, "igh");
    DWORD high = 0;
    assert_int_equal(GetFileSize(disk.file, &high), 5);
    assert_int_equal(high, 1);
}

TEST(an_offset_of_all_ones_appends) {
    struct disk disk = overlapped_file(file_with("one", 3), 0);
    write_at(disk, AT_END, " two");
    write_at(disk, AT_END, " three");
    expect_at(disk, 0, "one two three");
}

TEST(an_overlapped_file_needs_an_overlapped) {
    struct disk disk = overlapped_file(file_with("data", 4), 0);
    char data[4];
    DWORD bytes;
    assert_fails(ReadFile(disk.file, data, 4, &bytes, NULL), 87);
    assert_fails(WriteFile(disk.file, "x", 1, &bytes, NULL), 87);
    assert_no_packet(disk.port);
}

TEST(an_overlapped_read_at_the_end_of_a_file_fails) {
    struct disk disk = overlapped_file(file_with("data", 4), 0);
    for (ULONGLONG offset = 4; offset <= 4096; offset += 4092) {
        struct request *request = request_at(offset);
        DWORD error = ERROR_OF(ReadFile(disk.file, request->data, 8, NULL, &request->overlapped));
        /* Windows may report it either way. */
        if (error == ERROR_IO_PENDING) {
            assert_packet(disk.port, request, 38, 0);
            error = ERROR_OF(
                GetOverlappedResult(disk.file, &request->overlapped, &request->bytes, FALSE));
        }
        assert_int_equal(error, 38);
    }
    assert_no_packet(disk.port);
}

TEST(an_unbuffered_file_needs_aligned_transfers) {
    struct disk disk = overlapped_file(file_with(pattern(5000), 5000), FILE_FLAG_NO_BUFFERING);
    char *pages = VirtualAlloc(NULL, 8192, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
    struct request *request = request_at(4096);
    assert_starts(ERROR_OF(ReadFile(disk.file, pages, 4096, NULL, &request->overlapped)));
    assert_packet(disk.port, request, 0, 5000 - 4096);
    assert_memory_equal(pages, pattern(5000) + 4096, 5000 - 4096);
    assert_starts(ERROR_OF(WriteFile(disk.file, pages, 4096, NULL, &request->overlapped)));
    assert_packet(disk.port, request, 0, 4096);
    if (!wine_differs("it accepts misaligned transfers")) {
        assert_fails(WriteFile(disk.file, pages, 100, NULL, &request_at(0)->overlapped), 87);
        assert_fails(WriteFile(disk.file, pages, 4096, NULL, &request_at(100)->overlapped), 87);
        assert_no_packet(disk.port);
    }
    request = request_at(0);
    assert_starts(ERROR_OF(ReadFile(disk.file, pages + 16, 4096, NULL, &request->overlapped)));
    assert_packet(disk.port, request, 0, 4096);
    assert_memory_equal(pages + 16, pattern(5000), 4096);
    assert_succeeds(VirtualFree(pages, 0, MEM_RELEASE));
}

TEST(many_writes_in_flight_each_land_in_their_place) {
    const char *path = file_with("", 0);
    struct disk disk = overlapped_file(path, 0);
    const char *data = pattern(64 * 1000);
    for (DWORD i = 64; i-- > 0;)
        assert_starts(ERROR_OF(
            WriteFile(disk.file, data + i * 1000, 1000, NULL, &request_at(i * 1000)->overlapped)));
    for (DWORD i = 0; i < 64; i++)
        assert_int_equal(take(disk.port, PATIENCE_MS).bytes, 1000);
    close_handle(disk.file);
    char *found = scratch(65 * 1000);
    DWORD bytes = 0;
    assert_succeeds(ReadFile(open_file(path, GENERIC_READ, 0, OPEN_EXISTING, 0), found, 65 * 1000,
                             &bytes, NULL));
    assert_int_equal(bytes, 64 * 1000);
    assert_memory_equal(found, data, bytes);
}

static void CALLBACK note_bytes(DWORD error, DWORD bytes, OVERLAPPED *overlapped) {
    CONTAINING_RECORD(overlapped, struct request, overlapped)->bytes = error ? MAXDWORD : bytes;
}

TEST(a_file_with_no_port_completes_by_event_or_by_routine) {
    HANDLE file = open_file(new_path(), READ_WRITE, 0, CREATE_NEW, FILE_FLAG_OVERLAPPED);
    struct request *request = request_at(0);
    request->overlapped.hEvent = new_event();
    assert_starts(ERROR_OF(WriteFile(file, "event", 5, NULL, &request->overlapped)));
    assert_succeeds(GetOverlappedResult(file, &request->overlapped, &request->bytes, TRUE));
    assert_int_equal(request->bytes, 5);

    request = request_at(1);
    assert_succeeds(ReadFileEx(file, request->data, 8, &request->overlapped, note_bytes));
    assert_int_equal(SleepEx(PATIENCE_MS, TRUE), WAIT_IO_COMPLETION);
    assert_int_equal(request->bytes, 4);
    assert_string_equal(request->data, "vent");
}

TEST(a_plain_file_moves_its_pointer_and_can_be_cut_there) {
    HANDLE file = open_file(file_with("0123456789", 10), READ_WRITE, 0, OPEN_EXISTING, 0);
    char data[16] = "";
    DWORD bytes = 0;
    assert_succeeds(ReadFile(file, data, 3, &bytes, NULL));
    assert_succeeds(WriteFile(file, "ab", 2, &bytes, NULL));
    assert_int_equal(SetFilePointer(file, -3, NULL, FILE_END), 7);
    assert_succeeds(SetEndOfFile(file));
    assert_succeeds(FlushFileBuffers(file));
    assert_succeeds(ReadFile(file, data, 3, &bytes, NULL));
    assert_int_equal(bytes, 0);
    assert_fails(SetFilePointer(file, -8, NULL, FILE_CURRENT) != INVALID_SET_FILE_POINTER,
                 ERROR_NEGATIVE_SEEK);
    LARGE_INTEGER start = {.QuadPart = 0}, size;
    assert_succeeds(GetFileSizeEx(file, &size));
    assert_int_equal(size.QuadPart, 7);
    assert_succeeds(SetFilePointerEx(file, start, NULL, FILE_BEGIN));
    assert_succeeds(ReadFile(file, data, 15, &bytes, NULL));
    assert_string_equal(data, "012ab56");
}

/* Opens and closes, and returns the last error, which a success may set too. */
static DWORD try_open(const char *path, DWORD access, DWORD share, DWORD disposition) {
    SetLastError(0);
    HANDLE file = CreateFileA(path, access, share, NULL, disposition, 0, NULL);
    DWORD error = GetLastError();
    assert_int_equal(file != INVALID_HANDLE_VALUE, error == 0 || error == ERROR_ALREADY_EXISTS);
    if (file != INVALID_HANDLE_VALUE)
        assert_succeeds(CloseHandle(file));
    return error;
}

static DWORD size_at(const char *path) {
    HANDLE file = open_file(path, GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING, 0);
    DWORD size = GetFileSize(file, NULL);
    close_handle(file);
    return size;
}

TEST(each_disposition_treats_missing_and_existing_files_as_documented) {
    static const struct {
        DWORD disposition, if_missing, if_existing, size_after;
    } cases[] = {{CREATE_NEW, 0, ERROR_FILE_EXISTS, 4},
                 {CREATE_ALWAYS, 0, ERROR_ALREADY_EXISTS, 0},
                 {OPEN_EXISTING, ERROR_FILE_NOT_FOUND, 0, 4},
                 {OPEN_ALWAYS, 0, ERROR_ALREADY_EXISTS, 4},
                 {TRUNCATE_EXISTING, ERROR_FILE_NOT_FOUND, 0, 0}};
    for (size_t i = 0; i < ARRAYSIZE(cases); i++) {
        const char *path = file_with("data", 4);
        assert_int_equal(try_open(new_path(), READ_WRITE, 0, cases[i].disposition),
                         cases[i].if_missing);
        assert_int_equal(try_open(path, READ_WRITE, 0, cases[i].disposition), cases[i].if_existing);
        assert_int_equal(size_at(path), cases[i].size_after);
    }
    char nested[3 * MAX_PATH];
    snprintf(nested, sizeof nested, "%s/file", new_path());
    assert_int_equal(try_open(nested, READ_WRITE, 0, CREATE_NEW), ERROR_PATH_NOT_FOUND);
}

TEST(a_copier_cannot_overwrite_its_own_source) {
    const char *path = file_with("precious", 8);
    HANDLE source = open_file(path, GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING, 0);
    assert_int_equal(try_open(path, GENERIC_WRITE, FILE_SHARE_READ, CREATE_ALWAYS), 32);
    assert_fails(DeleteFileA(path), 32);
    assert_int_equal(size_at(path), 8);
    close_handle(source);
    assert_int_equal(try_open(path, GENERIC_WRITE, 0, OPEN_EXISTING), 0);
}

TEST(two_opens_agree_only_if_each_shares_what_the_other_does) {
    const char *path = file_with("data", 4);
    /* As with FILE_SHARE_READ and FILE_SHARE_WRITE, bit 0 is reading and bit 1 is writing. */
    static const DWORD access[] = {0, GENERIC_READ, GENERIC_WRITE, READ_WRITE};
    for (DWORD first = 4; first < 16; first++) {
        HANDLE file = open_file(path, access[first / 4], first % 4, OPEN_EXISTING, 0);
        for (DWORD second = 4; second < 16; second++) {
            bool clash = (first / 4 & ~(second % 4)) || (second / 4 & ~(first % 4));
            assert_int_equal(try_open(path, access[second / 4], second % 4, OPEN_EXISTING),
                             clash ? ERROR_SHARING_VIOLATION : 0);
        }
        close_handle(file);
    }
}

TEST(a_file_allows_only_the_access_that_was_asked_for) {
    const char *path = file_with("data", 4);
    const DWORD share = FILE_SHARE_READ | FILE_SHARE_WRITE;
    char data[4];
    DWORD bytes;
    assert_fails(
        WriteFile(open_file(path, GENERIC_READ, share, OPEN_EXISTING, 0), "x", 1, &bytes, NULL),
        ERROR_ACCESS_DENIED);
    assert_fails(
        ReadFile(open_file(path, GENERIC_WRITE, share, OPEN_EXISTING, 0), data, 4, &bytes, NULL),
        ERROR_ACCESS_DENIED);
}

TEST(a_file_can_be_deleted_by_name_or_on_close) {
    const char *path = file_with("data", 4);
    assert_int_equal(GetFileAttributesA(path) & FILE_ATTRIBUTE_DIRECTORY, 0);
    assert_succeeds(DeleteFileA(path));
    assert_fails(DeleteFileA(path), ERROR_FILE_NOT_FOUND);
    close_handle(open_file(path, READ_WRITE, 0, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE));
    assert_fails(GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES, ERROR_FILE_NOT_FOUND);
}

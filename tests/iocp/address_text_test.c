/* Socket addresses as text. */
#include "harness.h"

static int parse(const char *text, int family, SOCKADDR_STORAGE *address) {
    int size = sizeof *address;
    return WSAStringToAddressA((char *)text, family, NULL, (SOCKADDR *)address, &size);
}

TEST(addresses_go_to_text_and_back) {
    const char *texts[] = {"127.0.0.1", "127.0.0.1:65535", "::1",
                           "[::1]:80",  "fe80::1%3",       "[fe80::1%3]:8080"};
    for (size_t i = 0; i < ARRAYSIZE(texts); i++) {
        SOCKADDR_STORAGE address, again;
        int family = i < 2 ? AF_INET : AF_INET6, size = sizeof again;
        char text[64];
        WCHAR wide[64];
        DWORD room = 1;
        assert_socket_succeeds(parse(texts[i], family, &address));
        assert_socket_fails(
            WSAAddressToStringA((SOCKADDR *)&address, sizeof address, NULL, text, &room),
            WSAEFAULT);
        assert_int_equal(room, strlen(texts[i]) + 1);
        assert_socket_succeeds(
            WSAAddressToStringA((SOCKADDR *)&address, sizeof address, NULL, text, &room));
        assert_string_equal(text, texts[i]);
        assert_socket_succeeds(
            WSAAddressToStringW((SOCKADDR *)&address, sizeof address, NULL, wide, &room));
        assert_socket_succeeds(WSAStringToAddressW(wide, family, NULL, (SOCKADDR *)&again, &size));
        assert_memory_equal(&again, &address, (size_t)size);
    }
}

TEST(text_that_is_no_address_is_refused) {
    const char *texts[] = {"",     "host",   "127.0.0.1:", "127.0.0.1:65536", "127.0.0.256",
                           "[::1", "[::1]:x"};
    SOCKADDR_STORAGE address;
    for (size_t i = 0; i < ARRAYSIZE(texts); i++) {
        assert_socket_fails(parse(texts[i], AF_INET, &address), WSAEINVAL);
        assert_socket_fails(parse(texts[i], AF_INET6, &address), WSAEINVAL);
    }
}

TEST(whatever_is_taken_for_an_address_is_the_same_one_as_text_again) {
    const char *seeds[] = {"10.20.30.40:5060", "[fe80::1:2%7]:443"},
               letters[] = "0123456789af:.[]% ";
    uint32_t random = 7;
    size_t accepted = 0;
    for (size_t i = 0; i < 20000; i++) {
        char text[80];
        SOCKADDR_STORAGE first = {0}, second = {0};
        int family = i % 2 ? AF_INET6 : AF_INET;
        DWORD room = sizeof text;
        snprintf(text, sizeof text, "%s", seeds[i % 2]);
        for (size_t changes = i % 5; changes > 0; changes--) {
            random = random * 1664525u + 1013904223u;
            text[(random >> 8) % 16] = letters[(random >> 16) % sizeof letters];
        }
        if (parse(text, family, &first) != 0)
            continue;
        accepted++;
        assert_socket_succeeds(
            WSAAddressToStringA((SOCKADDR *)&first, sizeof first, NULL, text, &room));
        assert_socket_succeeds(parse(text, family, &second));
        assert_memory_equal(&first, &second, sizeof first);
    }
    assert_in_range(accepted, 4000, 19999);
}

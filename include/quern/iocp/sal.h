/* Microsoft's compiler keywords and source annotations. */
#ifndef QUERN_IOCP_SAL_H
#define QUERN_IOCP_SAL_H

#define QUERN_IOCP_JOIN_(a, b) a##b
#define QUERN_IOCP_JOIN(a, b) QUERN_IOCP_JOIN_(a, b)
#define QUERN_IOCP_SECOND_(a, b, ...) b
#define QUERN_IOCP_SECOND(...) QUERN_IOCP_SECOND_(__VA_ARGS__)

/* NAME_SOURCE in the file being compiled, and NAME_HEADER in those that it includes. The C++
 * library's headers have their own use for some of Microsoft's words. */
#define QUERN_IOCP_LEVEL_0 , _SOURCE
#define QUERN_IOCP_BY_PLACE(name)                                                                  \
    QUERN_IOCP_JOIN(                                                                               \
        name, QUERN_IOCP_SECOND(QUERN_IOCP_JOIN(QUERN_IOCP_LEVEL_, __INCLUDE_LEVEL__), _HEADER, ))

#ifndef __cdecl
#define __cdecl
#endif
#ifndef __stdcall
#define __stdcall
#endif
#ifndef __fastcall
#define __fastcall
#endif
#define _cdecl
#define _stdcall
#define __forceinline inline __attribute__((always_inline))
#define __int8 char
#define __int16 short
#define __int32 int
/* On Windows there is one 64-bit type. quern-port writes `long long` as this, to make it so. */
#if defined(QUERN_PORT) && defined(__LP64__) && !defined(__APPLE__)
#define __int64 long
#else
#define __int64 long long
#endif

#undef __declspec
#define __declspec(what) QUERN_IOCP_DECLSPEC_##what
#define QUERN_IOCP_DECLSPEC_align(bytes) __attribute__((aligned(bytes)))
#define QUERN_IOCP_DECLSPEC_deprecated __attribute__((deprecated))
#define QUERN_IOCP_DECLSPEC_dllexport __attribute__((visibility("default")))
#define QUERN_IOCP_DECLSPEC_dllimport
#define QUERN_IOCP_DECLSPEC_noinline __attribute__((noinline))
#define QUERN_IOCP_DECLSPEC_noreturn __attribute__((noreturn))
#define QUERN_IOCP_DECLSPEC_nothrow __attribute__((nothrow))
#define QUERN_IOCP_DECLSPEC_novtable
#define QUERN_IOCP_DECLSPEC_selectany __attribute__((weak))
#define QUERN_IOCP_DECLSPEC_thread __thread

#ifdef __cplusplus
#define QUERN_IOCP_IN_SOURCE
#define QUERN_IOCP_IN_HEADER __in
#define QUERN_IOCP_OUT_SOURCE
#define QUERN_IOCP_OUT_HEADER __out
#define __in QUERN_IOCP_BY_PLACE(QUERN_IOCP_IN)
#define __out QUERN_IOCP_BY_PLACE(QUERN_IOCP_OUT)
#else
#define __in
#define __out
#endif

#define IN
#define OUT
#define OPTIONAL
#define __inout
#define __in_opt
#define __out_opt
#define __inout_opt
#define _In_
#define _In_opt_
#define _In_z_
#define _In_opt_z_
#define _Out_
#define _Out_opt_
#define _Inout_
#define _Inout_opt_
#define _Inout_z_
#define _Outptr_
#define _Outptr_opt_
#define _Outptr_result_maybenull_
#define _Reserved_
#define _Check_return_
#define _Must_inspect_result_
#define _Ret_maybenull_
#define _Ret_notnull_
#define _Printf_format_string_
#define _Use_decl_annotations_
#define _Post_invalid_
#define _Frees_ptr_opt_
#define __in_bcount(...)
#define __in_ecount(...)
#define __out_bcount(...)
#define __out_ecount(...)
#define __inout_bcount(...)
#define __inout_ecount(...)
#define _In_reads_(...)
#define _In_reads_opt_(...)
#define _In_reads_bytes_(...)
#define _In_reads_bytes_opt_(...)
#define _In_range_(...)
#define _Out_writes_(...)
#define _Out_writes_opt_(...)
#define _Out_writes_z_(...)
#define _Out_writes_to_(...)
#define _Out_writes_bytes_(...)
#define _Out_writes_bytes_opt_(...)
#define _Out_writes_bytes_to_(...)
#define _Inout_updates_(...)
#define _Inout_updates_bytes_(...)
#define _Field_size_(...)
#define _Field_size_bytes_(...)
#define _Success_(...)
#define _When_(...)
#define _Acquires_lock_(...)
#define _Releases_lock_(...)
#define _Requires_lock_held_(...)
#define _Guarded_by_(...)
#define _Analysis_assume_(...)

#endif

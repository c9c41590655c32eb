"""The topics of the site, in order. The site refuses a page or header that is not listed."""

# Topic: the pages, by their names in doc/ or at the top of the tree.
MANUAL = {
    "Getting started": ["tutorial", "callbacks", "installing", "examples"],
    "The rules": ["fibers", "promises", "threads", "errors"],
    "Input and output": ["streams", "relaying", "tls", "files", "services", "extending"],
    "Scheduling and prefetching": ["scheduler", "fork-join", "prefetch", "sorted-runs"],
    "Existing programs": ["other-libraries", "from-libuv", "porting-iocp"],
    "In production": ["deploying", "observing", "tools", "platforms", "performance"],
    "Finding faults": ["debugging", "simulator"],
    "Working on Quern": ["design", "testing", "contributing", "changelog"],
}

# Topic: what it holds, and the title of each header.
REFERENCE = {
    "Core": ("The runtime, and what every operation and handle shares.", {
        "runtime": "Runtimes", "op": "Operations", "handle": "Handles", "status": "Status codes",
        "version": "Version", "debug": "Dumps and reports of misuse",
        "types": "Shared types", "stats": "Statistics"}),
    "Fibers": ("Code that reads from top to bottom, and work that ends together.", {
        "fiber": "Fibers", "scope": "Scopes", "server": "A server in one call"}),
    "Scheduling": ("Where and when callbacks run.", {
        "executor": "Executors", "task": "Tasks", "timer": "Timers", "job": "Jobs",
        "parallel": "Fork-join",
        "fair": "The fair queue", "port": "Ports"}),
    "Coordination": ("Waiting for other work without holding a thread.", {
        "channel": "Channels", "semaphore": "Semaphores", "wait_group": "Wait groups",
        "event": "Events and locks"}),
    "Networking": ("Sockets, pipes and their buffers.", {
        "net": "Addresses and TCP", "stream": "Streams", "buffer": "Pooled buffers", "udp": "UDP",
        "buffered": "Buffered streams", "relay": "Relays", "passing": "Passing handles",
        "local": "Local streams", "resolve": "Name lookup", "tls": "TLS"}),
    "Storage": ("Files, and hiding how slow they are.", {
        "file": "Files", "path": "Paths", "watch": "File watches", "prefetch": "Prefetch windows",
        "runs": "Sorted runs"}),
    "Processes": ("Signals and children.", {"signal": "Signals", "process": "Child processes"}),
    "Extending": ("Operations and streams of your own.", {
        "custom": "Custom operations", "transport": "Transports"}),
    "Integration": ("Other event loops and APIs, and simulated runs.", {
        "poll": "Foreign descriptors", "curl": "libcurl",
        "uv": "The libuv bridge", "iocp": "The Win32 layer", "sim": "The simulator"}),
}

// Runs a command on Windows, and at Ctrl-C does to it what closing its console does: close_console COMMAND...
// Wine has no window to close, so this calls the command's handlers and then ends it, as Windows would.

#include <process.h>
#include <windows.h>

#include "support.h"

static HANDLE command;

static BOOL WINAPI close_console(DWORD event) {
    // A system's library is at the same address in every process.
    void (*handlers)(void) = (void (*)(void))GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
    CHECK(event == CTRL_C_EVENT && handlers != NULL);
    HANDLE thread =
        CreateRemoteThread(command, NULL, 0, (LPTHREAD_START_ROUTINE)handlers, (void *)CTRL_CLOSE_EVENT, 0, NULL);
    CHECK(thread != NULL);
    WaitForSingleObject(thread, INFINITE);
    TerminateProcess(command, EXIT_SUCCESS);
    return TRUE;
}

int main(int argc, char **argv) {
    DWORD code;
    CHECK(argc > 1);
    command = (HANDLE)_spawnv(_P_NOWAIT, argv[1], (const char *const *)argv + 1);
    CHECK(command != INVALID_HANDLE_VALUE && SetConsoleCtrlHandler(close_console, TRUE));
    CHECK(WaitForSingleObject(command, INFINITE) == WAIT_OBJECT_0 && GetExitCodeProcess(command, &code));
    return (int)code;
}

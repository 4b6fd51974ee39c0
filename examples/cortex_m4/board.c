/* All that runs under main: the start, and a console and an exit through Arm's semihosting. */
#include "board.h"

#include <stdint.h>
#include <string.h>

enum { WRITE_STRING = 0x04, EXIT = 0x18, SUCCESS = 0x20026, FAILURE = 0x20023 };

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
int main(void);

static void ask_debugger(uintptr_t request, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = request, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text) {
    ask_debugger(WRITE_STRING, (uintptr_t)text);
}

void print_number(unsigned number) {
    char digits[11] = "", *first = digits + 10;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    print(first);
}

static void fault(void) {
    print("fault\n");
    ask_debugger(EXIT, FAILURE);
}

void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: switches the FPU on */
    __asm__ volatile("dsb\n isb" : : : "memory");
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    ask_debugger(EXIT, main() == 0 ? SUCCESS : FAILURE);
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {reset, fault,
                                                                                   fault};

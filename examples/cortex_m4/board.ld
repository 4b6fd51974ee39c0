/* The link fails if the program needs more than this. The stack comes first, so that it overflows
 * into no variable. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 32K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
ENTRY(reset)

SECTIONS {
  .text : { LONG(stack_end) KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .stack (NOLOAD) : { . += 4K; stack_end = .; } > RAM
  .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : { bss_start = .; *(.bss*) bss_end = .; } > RAM AT > RAM
}

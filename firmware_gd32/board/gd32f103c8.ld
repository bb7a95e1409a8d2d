MEMORY
{
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 20K
}

ENTRY(on_reset)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        KEEP(*(.label))
        *(.text* .rodata* .ARM.exidx*)
        . = ALIGN(4);
    } > FLASH

    /* First in RAM, so that an overflow faults instead of changing the trap's state. */
    .stack (NOLOAD) : {
        . += 2K;
        stack_top = .;
    } > RAM

    .data : {
        data_start = .;
        *(.data*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_image = LOADADDR(.data);
    image_size = data_image + SIZEOF(.data) - ORIGIN(FLASH);

    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss* COMMON)
        bss_end = .;
    } > RAM

    ASSERT(image_size < LENGTH(FLASH) / 2, "over half of the flash")
    ASSERT(bss_end - ORIGIN(RAM) < LENGTH(RAM) / 2, "over half of the RAM")
}

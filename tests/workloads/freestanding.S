/* A program for x86-64 with no C library. With -DDESCRIBED it has the unwind data of plain code. */
#ifdef DESCRIBED
#define CFI(directive) directive
#else
#define CFI(directive)
#endif
	.text
	.globl _start
	.type _start, @function
_start:
	CFI(.cfi_startproc)
	call work
	mov $60, %eax /* exit */
	xor %edi, %edi
	syscall
	CFI(.cfi_endproc)
	.size _start, . - _start

	.type work, @function
work:
	CFI(.cfi_startproc)
	mov $50000000, %ecx
1:	dec %ecx
	jnz 1b
	ret
	CFI(.cfi_endproc)
	.size work, . - work

	.section .note.GNU-stack, "", @progbits

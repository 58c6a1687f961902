/* Frames that compilers do not make, for x86-64. Each function spins for %rdi rounds. */
	.text

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

.macro spin
9:	dec %rdi
	jnz 9b
.endm

/* With unwind data. */

/* It uses the registers that a callee may, so its caller's are found only in its frame. */
function saving
	.cfi_startproc
.irp register, rbx, r12, r13, r14, r15
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
	xor %\register, %\register
.endr
	spin
.irp register, r15, r14, r13, r12, rbx
	pop %\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
.endr
	ret
	.cfi_endproc
end saving

.irp register, rax, rcx, rdx, rsi, r8, r9, r10, r11
function cfa_in_\register
	.cfi_startproc
	mov %rsp, %\register
	.cfi_def_cfa_register \register
	sub $200, %rsp
	and $-64, %rsp
	spin
	mov %\register, %rsp
	.cfi_def_cfa_register rsp
	ret
	.cfi_endproc
end cfa_in_\register
.endr

.irp register, rbx, r12, r15
function cfa_in_\register
	.cfi_startproc
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
	mov %rsp, %\register
	.cfi_def_cfa_register \register
	sub $200, %rsp
	and $-64, %rsp
	call saving
	mov %\register, %rsp
	.cfi_def_cfa_register rsp
	pop %\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
	ret
	.cfi_endproc
end cfa_in_\register
.endr

function cfa_in_table
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register rax
	sub $200, %rsp
	and $-64, %rsp
	mov $3, %r9d
	mov %rax, 8(%rsp, %r9, 8)
	/* def_cfa_expression: *(rsp + 8 + r9 * 8) + 8 */
	.cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8
	xor %eax, %eax
	spin
	mov 8(%rsp, %r9, 8), %rsp
	.cfi_def_cfa rsp, 8
	ret
	.cfi_endproc
end cfa_in_table

function return_in_r10
	.cfi_startproc
	pop %r10
	.cfi_adjust_cfa_offset -8
	.cfi_register rip, r10
	spin
	push %r10
	.cfi_adjust_cfa_offset 8
	.cfi_offset rip, -8
	ret
	.cfi_endproc
end return_in_r10

/* These two claim to have no caller, as the first function of a coroutine does. */
function zero_return
	.cfi_startproc
	push $0
	spin
	pop %rax
	ret
	.cfi_endproc
end zero_return

function no_return
	.cfi_startproc
	.cfi_undefined rip
	spin
	ret
	.cfi_endproc
end no_return

/* With none. */

function bare_leaf
	spin
	ret
end bare_leaf

function bare_framed
	push %rbp
	mov %rsp, %rbp
	push $0
	push $0
	spin
	leave
	ret
end bare_framed

/* Its callee has no frame, and is copied with it. */
function bare_nested
	push %rbp
	mov %rsp, %rbp
	call 1f
	pop %rbp
	ret
1:	spin
	ret
end bare_nested

function bare_saving
	push %rbx
	push %r12
	spin
	pop %r12
	pop %rbx
	ret
end bare_saving

/* A stale return address lies on top of its frame. */
function bare_pushes
	push %rbp
	push %rbx
	xor %ebp, %ebp
	sub $40, %rsp
	lea .Lafter_call(%rip), %rax
	mov %rax, (%rsp)
	spin
	add $40, %rsp
	pop %rbx
	pop %rbp
	ret
end bare_pushes

function bare_aligned
	mov %rsp, %rax
	sub $200, %rsp
	and $-64, %rsp
	mov %rax, 16(%rsp)
	xor %eax, %eax
	spin
	mov 16(%rsp), %rsp
	ret
end bare_aligned

function bare_caller
	sub $8, %rsp
	call saving
.Lafter_call:
	add $8, %rsp
	ret
end bare_caller

/* No reading of the code shows where these two keep their return addresses. */
function opaque
	mov $32, %ecx
	sub %rcx, %rsp
	spin
	add %rcx, %rsp
	ret
end opaque

function wild_pointer
	push %rbp
	mov $32, %ecx
	sub %rcx, %rsp
	lea 0x100000(%rsp), %rbp
	spin
	add %rcx, %rsp
	pop %rbp
	ret
end wild_pointer

	.section .note.GNU-stack, "", @progbits

//! Copies between slots, and constants.

use classfile::bytecode::Instruction;
use runtime::{Kind, Slot, Thread, linking};

use crate::cell::{Ip, Next, dispatch};
use crate::frame::{Fp, Position};

pub(crate) fn copy(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    fp.set(ip.a(), fp.slot(ip.c()));
    dispatch(ip.next(), fp, thread)
}

/// Into slot `c`, which is too far away for `a`.
pub(crate) fn copy_far(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    fp.set(ip.c(), fp.slot(ip.a()));
    dispatch(ip.next(), fp, thread)
}

/// Into `a` and the slot after it.
pub(crate) fn copy_two(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let target = ip.a();
    let lower = fp.slot(ip.b());
    let upper = fp.slot(ip.c());
    fp.set(target, lower);
    fp.set(target + 1, upper);
    dispatch(ip.next(), fp, thread)
}

pub(crate) fn constant(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    fp.set(ip.a(), ip.c());
    dispatch(ip.next(), fp, thread)
}

/// One whose low half is zero, as that of a round `double` is.
pub(crate) fn high_constant(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    fp.set(ip.a(), i64::from(ip.c()) << 32);
    dispatch(ip.next(), fp, thread)
}

/// The high half is in a data cell.
pub(crate) fn wide_constant(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let high = ip.next().word(0).load(std::sync::atomic::Ordering::Relaxed);
    fp.set(ip.a(), Slot::from_bits(u64::from(high) << 32 | u64::from(ip.c() as u32)));
    dispatch(ip.skip(2), fp, thread)
}

#[inline(never)]
pub(crate) fn resolve_constant(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    let position = Position { ip, fp };
    let Instruction::LoadConstant(index) = position.instruction() else { unreachable!("only `ldc` has this handler") };
    position.attempt(thread, 1, || {
        let (_, value) = linking::resolve_constant(thread, position.version(), index)?;
        // The class keeps it alive.
        let value = value.slot();
        if let Ok(bits) = u32::try_from(value.bits()) {
            ip.rewrite(resolve_constant, constant, None, bits);
        }
        fp.set(ip.a(), value);
        Ok(())
    })
}

/// It gives a bytecode that needs no instruction a cell of its own.
pub(crate) fn nothing(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    dispatch(ip.next(), fp, thread)
}

/// Zeroes slot `c`.
pub(crate) fn clear_far(ip: Ip, fp: Fp, thread: &Thread) -> Next {
    fp.set(ip.c(), Slot::ZERO);
    dispatch(ip.next(), fp, thread)
}

/// The first instruction of a method with subroutines. It fills in the [shadows](crate::reference_map) of the locals,
/// which start at slot `c`.
#[inline(never)]
pub(crate) fn begin_shadows(ip: Ip, fp: Fp, _: &Thread) -> Next {
    for shadow in ip.c()..0 {
        fp.set(shadow, Slot::ZERO);
    }
    let method = fp.translation().method();
    let mut local = 0;
    for &kind in method.argument_kinds() {
        if kind == Kind::Reference {
            fp.set(ip.c() + local, fp.slot(fp.first_local() + local));
        }
        local += i32::from(kind.slots());
    }
    Some(Position { ip: ip.next(), fp })
}

//! The conversions that reflection applies to the primitives it is given: unboxing and widening (JLS §5.1.2).

use runtime::{JavaResult, Kind, Object, Slot, Thread, Thrown, boxing, known};

pub(super) fn mismatch(thread: &Thread) -> Thrown {
    super::illegal_argument(thread, "argument type mismatch")
}

pub(super) fn widen(thread: &Thread, value: Slot, from: Kind, to: Kind) -> JavaResult<Slot> {
    use Kind::*;
    Ok(match (from, to) {
        _ if from == to => value,
        (Byte, Short) | (Byte | Char | Short, Int) => value,
        (Byte | Char | Short | Int, Long) => i64::from(value.get::<i32>()).into(),
        (Byte | Char | Short | Int, Float) => (value.get::<i32>() as f32).into(),
        (Byte | Char | Short | Int, Double) => f64::from(value.get::<i32>()).into(),
        (Long, Float) => (value.get::<i64>() as f32).into(),
        (Long, Double) => (value.get::<i64>() as f64).into(),
        (Float, Double) => f64::from(value.get::<f32>()).into(),
        _ => return Err(mismatch(thread)),
    })
}

/// The primitive in `wrapper`, or the kind `Reference` if it is no wrapper.
pub(super) fn unbox(thread: &Thread, wrapper: Option<&Object>) -> JavaResult<(Kind, Slot)> {
    let wrapper = wrapper.ok_or_else(|| thread.throw_plain(&known::ILLEGAL_ARGUMENT_EXCEPTION))?;
    Ok(boxing::unwrap(wrapper).unwrap_or((Kind::Reference, Slot::ZERO)))
}

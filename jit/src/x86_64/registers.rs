//! The registers, what each is used for, and where a call's arguments go.

/// The integer registers have the numbers that encode them, and the floating-point ones follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u8);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R8: Register = Register(8);
pub const R9: Register = Register(9);
pub const R10: Register = Register(10);
/// These two hold no value from one instruction of the [low-level form](crate::lir) to the next.
pub const SCRATCH: Register = Register(11);
pub const FLOAT_SCRATCH: Register = Register::float(15);
/// The address of the current thread's record.
pub const THREAD: Register = Register(15);

impl Register {
    pub const COUNT: usize = 32;

    pub const fn float(number: u8) -> Register {
        Register(16 + number)
    }

    pub fn is_floating(self) -> bool {
        self.0 >= 16
    }

    /// As it is encoded.
    pub fn number(self) -> u8 {
        self.0 % 16
    }

    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RegisterSet(u32);

impl RegisterSet {
    pub const NONE: RegisterSet = RegisterSet(0);
    /// Those that may hold values.
    pub const INTEGERS: RegisterSet = RegisterSet(0xffff).without(RegisterSet::of(&[RSP, RBP, SCRATCH, THREAD]));
    pub const FLOATS: RegisterSet = RegisterSet(0xffff << 16).without(RegisterSet::of(&[FLOAT_SCRATCH]));
    pub const ALL: RegisterSet = RegisterSet::INTEGERS.and(RegisterSet::FLOATS);
    /// What a System V function may change. A compiled method may change all.
    pub const CHANGED_BY_C: RegisterSet =
        RegisterSet::ALL.without(RegisterSet::of(&[RBX, Register(12), Register(13), Register(14)]));

    pub const fn of(registers: &[Register]) -> RegisterSet {
        match registers {
            [] => RegisterSet::NONE,
            [first, rest @ ..] => RegisterSet(1 << first.0).and(RegisterSet::of(rest)),
        }
    }

    /// The union.
    pub const fn and(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 | other.0)
    }

    pub const fn without(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 & !other.0)
    }

    pub fn within(self, other: RegisterSet) -> RegisterSet {
        RegisterSet(self.0 & other.0)
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 & 1 << register.0 != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    pub fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register.0);
    }

    pub fn size(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The one with the lowest number.
    pub fn first(self) -> Option<Register> {
        if self.0 == 0 { None } else { Some(Register(self.0.trailing_zeros() as u8)) }
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.remove(first);
            Some(first)
        })
    }
}

pub const INTEGER_ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const FLOAT_ARGUMENTS: u8 = 8;

#[derive(Clone, Copy)]
pub enum Argument {
    Register(Register),
    /// This word of those on the stack.
    Stack(usize),
}

/// Hands out the places of a call's arguments in turn, as System V says. Compiled methods take theirs alike.
#[derive(Default)]
pub struct Arguments {
    integers: usize,
    floats: u8,
    pub stack_words: usize,
}

impl Arguments {
    pub fn next(&mut self, is_floating: bool) -> Argument {
        if is_floating && self.floats < FLOAT_ARGUMENTS {
            self.floats += 1;
            Argument::Register(Register::float(self.floats - 1))
        } else if !is_floating && self.integers < INTEGER_ARGUMENTS.len() {
            self.integers += 1;
            Argument::Register(INTEGER_ARGUMENTS[self.integers - 1])
        } else {
            self.stack_words += 1;
            Argument::Stack(self.stack_words - 1)
        }
    }
}

pub fn result_register(is_floating: bool) -> Register {
    if is_floating { Register::float(0) } else { RAX }
}

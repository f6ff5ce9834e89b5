//! The `-XX:` options: their values, where each value has come from, and reading one from text.

mod table;

use std::ffi::{OsStr, OsString};
use std::fmt;

use parking_lot::RwLock;
pub use table::Flag;
use table::TABLE;

use crate::vm;

pub struct Description {
    pub flag: Flag,
    pub name: &'static str,
    /// Its heading in the manual.
    pub topic: &'static str,
    pub form: Form,
    pub access: Access,
    pub effect: &'static str,
}

/// What values a flag takes, with its default.
#[derive(Clone, Copy)]
pub enum Form {
    Switch(bool),
    /// The default, the least and the most.
    Number(i64, i64, i64),
    Percent(f64),
    Text,
    /// Text to which each further option adds.
    Commands,
}

/// When a flag can be set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    AtLaunch,
    /// Tools may change it later, too.
    Live,
    /// It states a fact. An option for it is accepted, and changes nothing.
    Fixed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Switch(bool),
    Number(i64),
    Percent(f64),
    Text(OsString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    /// The VM has worked it out.
    Ergonomic,
    /// The diagnostic bean.
    Management,
    Attach,
}

/// Those that have been set. They are few.
#[derive(Default)]
pub struct Flags(RwLock<Vec<(Flag, Value, Origin)>>);

impl Clone for Flags {
    fn clone(&self) -> Flags {
        Flags(RwLock::new(self.0.read().clone()))
    }
}

impl Flag {
    pub fn all() -> impl ExactSizeIterator<Item = Flag> {
        TABLE.iter().map(|row| row.flag)
    }

    pub fn named(name: &str) -> Option<Flag> {
        Flag::all().find(|flag| flag.describe().name == name)
    }

    pub fn describe(self) -> &'static Description {
        &TABLE[self as usize]
    }

    pub fn default_value(self) -> Value {
        match self.describe().form {
            Form::Switch(is_on) => Value::Switch(is_on),
            Form::Number(number, ..) => Value::Number(number),
            Form::Percent(percent) => Value::Percent(percent),
            Form::Text | Form::Commands => Value::Text(OsString::new()),
        }
    }

    /// The error says what the flag needs.
    pub fn parse(self, text: &OsStr) -> Result<Value, String> {
        let word = text.to_str().unwrap_or_default();
        match self.describe().form {
            Form::Switch(_) if word == "1" || word.eq_ignore_ascii_case("true") => Ok(Value::Switch(true)),
            Form::Switch(_) if word == "0" || word.eq_ignore_ascii_case("false") => Ok(Value::Switch(false)),
            Form::Switch(_) => Err("true or false".to_owned()),
            Form::Number(_, least, most) => match parse_number(word) {
                Some(number) if (least..=most).contains(&number) => Ok(Value::Number(number)),
                _ if most == i64::MAX => Err("a whole number with k, m or g, such as 64m".to_owned()),
                _ => Err(format!("a whole number from {least} to {most}")),
            },
            Form::Percent(_) => {
                let percent = word.parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
                percent.map(Value::Percent).ok_or_else(|| "a number from 0 to 100, such as 62.5".to_owned())
            }
            Form::Text | Form::Commands => Ok(Value::Text(text.to_owned())),
        }
    }

    /// In the running VM.
    pub fn is_on(self) -> bool {
        vm().flags.is_on(self)
    }
}

/// It may end in `k`, `m`, `g` or `t`.
pub fn parse_number(text: &str) -> Option<i64> {
    let unit = ["k", "m", "g", "t"].iter().position(|unit| text.to_ascii_lowercase().ends_with(unit));
    let digits = &text[..text.len() - usize::from(unit.is_some())];
    if digits.starts_with('+') {
        return None;
    }
    let number: i64 = digits.parse().ok()?;
    number.checked_mul(1 << (10 * unit.map_or(0, |index| index + 1)))
}

impl Flags {
    pub fn get(&self, flag: Flag) -> (Value, Origin) {
        match self.0.read().iter().find(|(other, ..)| *other == flag) {
            Some((_, value, origin)) => (value.clone(), *origin),
            None => (flag.default_value(), Origin::Default),
        }
    }

    /// `value` has the flag's form.
    pub fn set(&self, flag: Flag, mut value: Value, origin: Origin) {
        let Description { form, access, .. } = *flag.describe();
        if access == Access::Fixed {
            return;
        }
        if let (Form::Commands, Value::Text(commands)) = (form, &mut value)
            && self.is_given(flag)
        {
            *commands = [self.text(flag), commands.clone()].join(OsStr::new(";"));
        }
        let mut settings = self.0.write();
        settings.retain(|(other, ..)| *other != flag);
        settings.push((flag, value, origin));
    }

    pub fn is_given(&self, flag: Flag) -> bool {
        self.get(flag).1 != Origin::Default
    }

    pub fn is_on(&self, flag: Flag) -> bool {
        self.get(flag).0 == Value::Switch(true)
    }

    /// This and the next two panic for a flag of another form.
    pub fn number(&self, flag: Flag) -> i64 {
        let Value::Number(number) = self.get(flag).0 else { panic!("{} is no number", flag.describe().name) };
        number
    }

    pub fn percent(&self, flag: Flag) -> f64 {
        let Value::Percent(percent) = self.get(flag).0 else { panic!("{} is no share", flag.describe().name) };
        percent
    }

    pub fn text(&self, flag: Flag) -> OsString {
        let Value::Text(text) = self.get(flag).0 else { panic!("{} is no text", flag.describe().name) };
        text
    }

    /// A number that is not negative, unless it is the default.
    pub fn given_size(&self, flag: Flag) -> Option<usize> {
        usize::try_from(self.number(flag)).ok().filter(|_| self.is_given(flag))
    }

    /// The option that would give `flag` its value.
    pub fn as_option(&self, flag: Flag) -> String {
        match (flag.describe().name, self.get(flag).0) {
            (name, Value::Switch(true)) => format!("-XX:+{name}"),
            (name, Value::Switch(false)) => format!("-XX:-{name}"),
            (name, value) => format!("-XX:{name}={value}"),
        }
    }

    /// Those that have been set, as options on one line.
    pub fn summary(&self) -> String {
        let given = by_name().into_iter().filter(|&flag| self.is_given(flag));
        Vec::from_iter(given.map(|flag| self.as_option(flag))).join(" ")
    }

    /// All of them, in the columns of HotSpot's `-XX:+PrintFlagsFinal`, which start scripts read.
    pub fn listing(&self) -> String {
        let mut text = "[Global flags]".to_owned();
        for flag in by_name() {
            let (value, origin) = self.get(flag);
            let Description { name, access, .. } = flag.describe();
            let form = match value {
                Value::Switch(_) => "bool",
                Value::Number(_) => "intx",
                Value::Percent(_) => "double",
                Value::Text(_) => "ccstr",
            };
            let access = if *access == Access::Live { "{manageable}" } else { "{product}" };
            let origin = match origin {
                Origin::Default => "default",
                Origin::CommandLine => "command line",
                Origin::Ergonomic => "ergonomic",
                Origin::Management => "management",
                Origin::Attach => "attach",
            };
            text += &format!("\n{form:>9} {name:40} = {:30} {access:>20} {{{origin}}}", value.to_string());
        }
        text
    }
}

fn by_name() -> Vec<Flag> {
    let mut flags = Vec::from_iter(Flag::all());
    flags.sort_by_key(|flag| flag.describe().name);
    flags
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Switch(is_on) => write!(f, "{is_on}"),
            Value::Number(number) => write!(f, "{number}"),
            Value::Percent(percent) => write!(f, "{percent:.6}"),
            Value::Text(text) => write!(f, "{}", text.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_may_have_a_unit() {
        for (text, number) in [("0", 0), ("-1", -1), ("2k", 2048), ("3M", 3 << 20), ("1g", 1 << 30), ("1T", 1 << 40)] {
            assert_eq!(parse_number(text), Some(number), "{text}");
        }
        for text in ["", "k", "+1", "1.5g", "1kb", "1 g", "99999999999t", "１"] {
            assert_eq!(parse_number(text), None, "{text}");
        }
    }

    #[test]
    fn the_last_value_wins_but_commands_add_up_and_facts_stay() {
        let flags = Flags::default();
        let set = |flag: Flag, text: &str| flags.set(flag, flag.parse(text.as_ref()).unwrap(), Origin::CommandLine);
        for text in ["1", "2"] {
            set(Flag::MaxHeapSize, text);
            set(Flag::OnError, text);
        }
        set(Flag::UseG1GC, "true");
        assert_eq!(flags.summary(), "-XX:MaxHeapSize=2 -XX:OnError=1;2");
    }
}

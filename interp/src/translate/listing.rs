//! A translation as text, for the [golden tests](super::golden): the bytecode, and then what each cell does.
//!
//! A cell knows its handler only by address, so each handler that the translator can emit has a [`Row`] here. One that
//! lacks it fails the test that meets it.

use std::collections::BTreeMap;

use classfile::bytecode::{BinaryOp, Comparison, Condition, ElementKind};
use runtime::Kind;

use super::{Form, Source, translate};
use crate::cell::{C_WORD, CELL_WORDS, Cell, Handler};
use crate::frame::STACK_BASE;
use crate::handlers::{arithmetic, arrays, branches, calls, fields, moves, objects, switches, watched};
use crate::tables::{Draft, Word};

/// What a handler does. `{a}` stands for the slot that operand `a` names, `#a` for the operand itself, and `@c` for
/// the cell that it points to.
type Row = (Handler, String);

pub(super) fn listing(source: Source, form: Form) -> String {
    let bytecode = source.code.bytecode;
    let mnemonic = |pc: u32| bytecode.opcode_at(pc).unwrap().mnemonic();
    let mut lines = Vec::new();
    for (pc, _) in bytecode.instructions().map(Result::unwrap) {
        lines.push(format!("  {pc:>3}: {}", mnemonic(pc)));
    }
    lines.push("  becomes".to_owned());

    let draft = translate(source, form).unwrap();
    let words = words(&draft);
    let rows = rows();
    for (index, (cell, origin)) in draft.cells.iter().zip(&draft.tables.origins).enumerate() {
        let first_word = index * CELL_WORDS;
        let Some(handler) = cell.handler else {
            let data = (first_word..first_word + CELL_WORDS).map(|word| words.get(&word).map_or("0", String::as_str));
            lines.push(format!("  {index:>3}:   data {}", data.collect::<Vec<_>>().join(" ")));
            continue;
        };
        let row = rows.iter().find(|row| std::ptr::fn_addr_eq(row.0, handler));
        let (_, template) = row.unwrap_or_else(|| panic!("the handler of `{}` has no row", mnemonic(origin.pc.into())));
        let mut effect = fill(template, cell, draft.local_slots);
        if let Some(target) = words.get(&(first_word + C_WORD)) {
            effect = effect.replace("@c", target);
        }
        let mut line = format!("  {index:>3}: {effect:<44} at {}: {}", origin.pc, mnemonic(origin.pc.into()));
        for position in (0..u16::BITS).filter(|position| origin.elided >> position & 1 != 0) {
            line += &format!(", stack{position} elided");
        }
        lines.push(line);
    }
    lines.join("\n") + "\n"
}

/// The words that are filled in once the cells have an address.
fn words(draft: &Draft) -> BTreeMap<usize, String> {
    let text = |word: &Word| match *word {
        Word::Value(value) => value.cast_signed().to_string(),
        Word::AddressOf(cell) => format!("@{cell}"),
    };
    draft.words.iter().map(|(index, word)| (*index, text(word))).collect()
}

fn fill(template: &str, cell: &Cell, local_slots: usize) -> String {
    let mut text = template.to_owned();
    for (name, operand) in [('a', cell.a.into()), ('b', cell.b.into()), ('c', cell.c)] {
        let slot = match operand {
            ..0 => format!("local{}", operand + local_slots as i32),
            STACK_BASE.. => format!("stack{}", operand - STACK_BASE),
            // The frame's own data is no operand, so the instruction does not use this one.
            _ => "_".to_owned(),
        };
        text = text.replace(&format!("{{{name}}}"), &slot).replace(&format!("#{name}"), &operand.to_string());
    }
    text
}

/// The optimiser may give handlers with the same code one address, so a row says nothing of types.
fn rows() -> Vec<Row> {
    let single: &[(Handler, &str)] = &[
        (moves::copy, "{a} = {c}"),
        (moves::copy_far, "{c} = {a}"),
        (moves::copy_two, "{a}, next = {b}, {c}"),
        (moves::constant, "{a} = #c"),
        (moves::high_constant, "{a} = #c << 32"),
        (moves::wide_constant, "{a} = data << 32 | #c"),
        (moves::resolve_constant, "{a} = unresolved constant"),
        (branches::goto, "goto @c"),
        (arrays::length, "{a} = {b}.length"),
        (arrays::resolve_new, "{a} = unresolved new array[{b}]"),
        (arrays::new_multi, "{a} = new arrays, lengths from {b}"),
        (fields::resolve, "unresolved field of {b}, value {a}"),
        (objects::resolve_new, "{a} = unresolved new"),
        (objects::resolve_type_test, "{a} = unresolved type test of {b}"),
        (objects::throw, "throw {b}"),
        (objects::monitor_enter, "lock {b}"),
        (objects::monitor_exit, "unlock {b}"),
        (calls::resolve, "unresolved call, arguments from {a}"),
        (calls::lock_method, "lock the method's object"),
        (calls::unlock_method, "unlock the method's object"),
        (calls::return_for(Kind::Void), "return"),
        (watched::begin, "report the frame"),
        (watched::step, "report a step, at depth #b"),
        (watched::end, "report the result {b}"),
        (watched::allocate, "{a} = reported new, length {b}"),
        (watched::invoke, "reported call, arguments from {a}"),
    ];
    let mut rows: Vec<Row> = single.iter().map(|&(handler, text)| (handler, text.to_owned())).collect();
    for kind in [Kind::Boolean, Kind::Byte, Kind::Char, Kind::Short, Kind::Int] {
        rows.push((calls::return_for(kind), "return {b}".to_owned()));
    }
    use ElementKind::*;
    for element in [Byte, Char, Short, Int, Long, Reference] {
        rows.push((arrays::load_for(element), "{a} = {b}[{c}]".to_owned()));
        rows.push((arrays::store_for(element), "{b}[{c}] = {a}".to_owned()));
    }
    add_arithmetic(&mut rows);
    add_jumps(&mut rows, false);
    add_jumps(&mut rows, true);
    rows
}

const COMPARISONS: [Comparison; 5] = [
    Comparison::Long,
    Comparison::FloatLess,
    Comparison::FloatGreater,
    Comparison::DoubleLess,
    Comparison::DoubleGreater,
];

fn add_arithmetic(rows: &mut Vec<Row>) {
    use BinaryOp::*;
    let of_numbers = [(Add, "+"), (Sub, "-"), (Mul, "*"), (Div, "/"), (Rem, "%")];
    let of_integers = [(And, "&"), (Or, "|"), (Xor, "^"), (Shl, "<<"), (Shr, ">>"), (Ushr, ">>>")];
    for (op, sign) in of_numbers.into_iter().chain(of_integers) {
        for kind in [Kind::Int, Kind::Long] {
            rows.push((arithmetic::binary_for(op, kind, false), format!("{{a}} = {{b}} {sign} {{c}}")));
            rows.push((arithmetic::binary_for(op, kind, true), format!("{{a}} = {{b}} {sign} #c")));
        }
    }
    for (op, sign) in of_numbers {
        for kind in [Kind::Float, Kind::Double] {
            rows.push((arithmetic::binary_for(op, kind, false), format!("{{a}} = {{b}} {sign} {{c}}")));
        }
    }
    let numbers = [Kind::Int, Kind::Long, Kind::Float, Kind::Double];
    for from in numbers {
        rows.push((arithmetic::negation(from), "{a} = -{b}".to_owned()));
        for to in numbers.into_iter().filter(|&to| to != from) {
            rows.push((arithmetic::conversion(from, to), "{a} = convert {b}".to_owned()));
        }
    }
    for to in [Kind::Byte, Kind::Char, Kind::Short] {
        rows.push((arithmetic::conversion(Kind::Int, to), "{a} = convert {b}".to_owned()));
    }
    for comparison in COMPARISONS {
        rows.push((arithmetic::comparison_for(comparison), "{a} = compare {b}, {c}".to_owned()));
    }
}

fn add_jumps(rows: &mut Vec<Row>, profile: bool) {
    use Condition::*;
    let mut add = |handler: Handler, text: &str| {
        rows.push((handler, if profile { format!("{text}, counted") } else { text.to_owned() }));
    };
    for (condition, sign) in [(Eq, "=="), (Ne, "!="), (Lt, "<"), (Ge, ">="), (Gt, ">"), (Le, "<=")] {
        for comparison in COMPARISONS.map(Some).into_iter().chain([None]) {
            add(
                branches::conditional_for(comparison, condition, false, profile),
                &format!("if {{a}} {sign} {{b}} goto @c"),
            );
        }
        for comparison in [None, Some(Comparison::Long)] {
            add(
                branches::conditional_for(comparison, condition, true, profile),
                &format!("if {{a}} {sign} #b goto @c"),
            );
        }
    }
    add(branches::back_edge_for(false, profile), "poll; goto @c");
    add(branches::back_edge_for(true, profile), "{a} += #b; poll; goto @c");
    add(switches::handler_for(true, profile), "index #b cases from #c by {a}");
    add(switches::handler_for(false, profile), "search #b cases for {a}");
}

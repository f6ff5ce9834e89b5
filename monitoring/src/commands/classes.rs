//! The commands about class loaders and compiled code.

use inspect::printable;
use runtime::{ClassId, Compiler, Loader, LoaderId, Thread, known, method_area, strings, vm};
use rustc_hash::FxHashMap;

use super::{Answer, Arguments, Failure, refuse};

fn parent_of(loader: LoaderId) -> Option<LoaderId> {
    Some(Loader::of(known::LOADER_PARENT.get(&*loader.object()?).as_deref()))
}

/// The loaders that have classes, and their parents, each with the classes that it has defined. Parents come first.
fn loaders() -> Vec<(LoaderId, Vec<ClassId>)> {
    let mut all: Vec<(LoaderId, Vec<ClassId>)> = Vec::new();
    let mut places = FxHashMap::default();
    for class in method_area::all_classes().into_iter().filter(|class| !class.is_array()) {
        let new =
            std::iter::successors(Some(class.loader), |&it| parent_of(it)).take_while(|it| !places.contains_key(it));
        for loader in Vec::from_iter(new).into_iter().rev() {
            places.insert(loader, all.len());
            all.push((loader, Vec::new()));
        }
        all[places[&class.loader]].1.push(class);
    }
    all
}

fn type_of(loader: LoaderId) -> String {
    loader.object().map_or_else(|| "<boot class loader>".to_owned(), |object| printable(&object.class().to_string()))
}

/// In HotSpot's columns.
pub(super) fn loader_table(_: &Thread, _: &Arguments) -> Answer {
    let address = |loader: Option<LoaderId>| loader.and_then(|it| it.object()).map_or(0, |object| object.address());
    let mut text = format!("{:20}{:20}{:20}Classes   ChunkSz   BlockSz  Type\n", "ClassLoader", "Parent", "CLD*");
    let all = loaders();
    let mut totals = [0; 3];
    for &(loader, ref classes) in &all {
        // A hidden class that can die before its loader has an arena of its own.
        let arenas =
            classes.iter().map(|class| class.arena).filter(|&arena| arena != loader.arena).chain([loader.arena]);
        let (taken, free) = arenas.fold((0, 0), |sum, arena| (sum.0 + arena.bytes(), sum.1 + arena.free_bytes()));
        let figures @ [count, taken, used] = [classes.len(), taken, taken.saturating_sub(free)];
        let [own, parent] = [Some(loader), parent_of(loader)].map(address);
        text += &format!(
            "{own:#018x}  {parent:#018x}  {:#018x}  {count:7} {taken:9} {used:9}  {}\n",
            loader.bits(),
            type_of(loader)
        );
        totals = std::array::from_fn(|index| totals[index] + figures[index]);
    }
    let [count, taken, used] = totals;
    Ok(text + &format!("Total = {:<52}{count:7} {taken:9} {used:9}\n", all.len()))
}

pub(super) fn loader_tree(_: &Thread, given: &Arguments) -> Answer {
    let mut children: FxHashMap<Option<LoaderId>, Vec<(LoaderId, Vec<ClassId>)>> = FxHashMap::default();
    for (loader, classes) in loaders().into_iter().rev() {
        children.entry(parent_of(loader)).or_default().push((loader, classes));
    }
    let mut take_children =
        |parent, depth: usize| Vec::from_iter(children.remove(&parent).into_iter().flatten().map(|it| (depth, it)));
    let mut text = String::new();
    let mut pending = take_children(None, 0);
    while let Some((depth, (loader, classes))) = pending.pop() {
        let name = loader.object().and_then(|object| known::LOADER_NAME.get(&object));
        let name = name.map(|name| format!("\"{}\", ", printable(&strings::to_rust(&name)))).unwrap_or_default();
        let indent = "    ".repeat(depth);
        text += &format!("{indent}+-- {name}{} ({} classes)\n", type_of(loader), classes.len());
        for class in classes.iter().filter(|_| given.is_on("show-classes")) {
            text += &format!("{indent}      {}\n", printable(&class.to_string()));
        }
        pending.extend(take_children(Some(loader), depth + 1));
    }
    Ok(text)
}

fn compiler() -> Result<&'static dyn Compiler, Failure> {
    vm().compiler.as_deref().map_or_else(|| refuse("Under -Xint nothing is compiled."), Ok)
}

pub(super) fn code_cache(_: &Thread, _: &Arguments) -> Answer {
    let totals = compiler()?.totals();
    let [size, used] = [totals.capacity, totals.used].map(|bytes| bytes >> 10);
    Ok(format!(
        "CodeCache: size={size}Kb used={used}Kb free={}Kb\n compiled={} failed={} time={:.3}s\n",
        size.saturating_sub(used),
        totals.compiled,
        totals.failed,
        totals.time.as_secs_f64()
    ))
}

pub(super) fn code_list(_: &Thread, _: &Arguments) -> Answer {
    let codes = compiler()?.installed_code().into_iter();
    Ok(codes
        .map(|(method, code)| format!("{} [{:#x} - {:#x}]\n", printable(&method.to_string()), code.start, code.end))
        .collect())
}

pub(super) fn explain(thread: &Thread, given: &Arguments) -> Answer {
    let pattern = given.text("method");
    let texts = compiler()?.explain(thread, pattern);
    if texts.is_empty() {
        return Ok(format!(
            "No compiled method has {} in its name. Compiler.codelist lists them.\n",
            printable(pattern)
        ));
    }
    Ok(texts.iter().flat_map(|text| text.lines()).map(|line| printable(line) + "\n").collect())
}

//! Where the process's memory is: its resident size, divided among the parts of the VM.
//!
//! Invariant: the regions add up to the resident size that the kernel reports, since each only takes a share of one of
//! its mappings, and what is left of a mapping is a region too. Nothing here is a safepoint.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use parking_lot::Mutex;

use crate::Thread;
use crate::{ThreadId, arena, heap, known, os, strings, vm};

const KIB: usize = 1 << 10;
/// Files with less than this resident share one region.
const SMALL_FILE_KIB: usize = 256;

/// What memory is for, in the order in which a map lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    YoungObjects,
    OldObjects,
    FreeHeap,
    CollectorTable,
    MethodArea,
    InternedStrings,
    CodeCache,
    JvmStack,
    NativeStack,
    DirectBuffers,
    File,
    SmallFiles,
    Other,
}

pub struct Region {
    pub area: Area,
    /// Which thread's, table or file it is.
    pub name: Option<String>,
    /// From the start of its first piece to the end of its last.
    pub addresses: Range<usize>,
    pub pieces: usize,
    pub resident_kib: usize,
}

#[derive(Clone)]
struct Claim {
    area: Area,
    addresses: Range<usize>,
    name: Option<String>,
    thread: Option<ThreadId>,
}

/// Those that come and go are kept only if an observer [asks](crate::events::Observer::reads_footprint).
pub(crate) struct Claims {
    by_start: Mutex<BTreeMap<usize, Claim>>,
    keeps_all: bool,
}

impl Claims {
    pub(crate) fn new(keeps_all: bool) -> Claims {
        Claims { by_start: Mutex::default(), keeps_all }
    }
}

/// Says what `addresses` are for, until they are [released](release).
pub fn claim(area: Area, addresses: Range<usize>) {
    let Claims { by_start, keeps_all } = &vm().footprint;
    if (*keeps_all || area == Area::CodeCache) && addresses.start != 0 {
        by_start.lock().insert(addresses.start, Claim { area, addresses, name: None, thread: None });
    }
}

/// Claims the stacks of `thread`, which is the caller.
pub(crate) fn claim_stacks(thread: &Thread) {
    if vm().footprint.keeps_all {
        let claims = stacks_of(thread, std::thread::current().name());
        vm().footprint.by_start.lock().extend(claims.map(|claim| (claim.addresses.start, claim)));
    }
}

fn stacks_of(thread: &Thread, name: Option<&str>) -> [Claim; 2] {
    let stacks = [(Area::NativeStack, thread.native_stack.addresses()), (Area::JvmStack, thread.jvm_stack.addresses())];
    let name = name.unwrap_or("unnamed");
    stacks.map(|(area, addresses)| Claim { area, addresses, name: Some(name.to_owned()), thread: Some(thread.id()) })
}

pub fn release(start: usize) {
    if vm().footprint.keeps_all {
        vm().footprint.by_start.lock().remove(&start);
    }
}

pub(crate) fn release_stacks(thread: ThreadId) {
    if vm().footprint.keeps_all {
        vm().footprint.by_start.lock().retain(|_, claim| claim.thread != Some(thread));
    }
}

/// [`regions`] for a caller that is no observer. This is a safepoint.
pub fn regions_on_demand(thread: &Thread) -> io::Result<Vec<Region>> {
    if vm().footprint.keeps_all {
        return regions();
    }
    let stacks = thread.stop_the_world(|world| world.threads().flat_map(|other| stacks_of(other, None)).collect());
    divide(&claims(stacks))
}

/// The size of all of the process's mappings.
pub fn mapped_kib() -> io::Result<usize> {
    Ok(os::mappings()?.iter().map(|mapped| mapped.addresses.len() / KIB).sum())
}

/// The map of the process. The caller is a running thread.
pub fn regions() -> io::Result<Vec<Region>> {
    divide(&claims(Vec::new()))
}

fn divide(claims: &[Claim]) -> io::Result<Vec<Region>> {
    let mut regions = BTreeMap::new();
    let mut add = |area, name: &Option<String>, thread: Option<ThreadId>, addresses: Range<usize>, kib| {
        let fresh = || Region { area, name: name.clone(), addresses: addresses.clone(), pieces: 0, resident_kib: 0 };
        let region = regions.entry((area, name.clone(), thread.map(ThreadId::bits))).or_insert_with(fresh);
        region.pieces += usize::from(region.pieces == 0 || region.addresses.end != addresses.start);
        region.addresses.end = addresses.end;
        region.resident_kib += kib;
    };
    let mappings = os::mappings()?;
    let mut file_kib = BTreeMap::<_, usize>::new();
    for mapped in &mappings {
        *file_kib.entry(mapped.file.clone()).or_default() += mapped.resident_kib;
    }
    for os::Mapped { addresses, resident_kib: mut left, file } in mappings {
        let first = claims.partition_point(|claim| claim.addresses.end <= addresses.start);
        for claim in claims[first..].iter().take_while(|claim| claim.addresses.start < addresses.end) {
            let part = claim.addresses.start.max(addresses.start)..claim.addresses.end.min(addresses.end);
            let kib = if part == addresses { left } else { left.min(os::resident_bytes(part.clone()) / KIB) };
            add(claim.area, &claim.name, claim.thread, part, kib);
            left -= kib;
        }
        match file {
            _ if left == 0 => {}
            None => add(Area::Other, &None, None, addresses, left),
            Some(_) if file_kib[&file] < SMALL_FILE_KIB => add(Area::SmallFiles, &None, None, addresses, left),
            Some(_) => add(Area::File, &file, None, addresses, left),
        }
    }
    let mut regions: Vec<Region> = regions.into_values().collect();
    divide_heap(&mut regions);
    Ok(regions)
}

/// By address. At first all of the heap counts as free.
fn claims(mut claims: Vec<Claim>) -> Vec<Claim> {
    claims.extend(vm().footprint.by_start.lock().values().cloned());
    let alive = vm().threads.alive.lock();
    for claim in &mut claims {
        let object = claim.thread.filter(|thread| alive.contains(thread)).and_then(|thread| thread.object());
        let name = object.and_then(|object| known::THREAD_NAME.get(&object)).as_deref().map(strings::to_rust);
        claim.name = name.or(claim.name.take());
    }
    drop(alive);
    let mut add = |area, name: Option<&str>, addresses| {
        claims.push(Claim { area, addresses, name: name.map(str::to_owned), thread: None })
    };
    add(Area::FreeHeap, None, heap::memory().addresses());
    for (name, addresses) in heap::memory().tables() {
        add(Area::CollectorTable, Some(name), addresses);
    }
    add(Area::MethodArea, None, arena::addresses());
    if let Some(addresses) = vm().interned.lock().addresses() {
        add(Area::InternedStrings, None, addresses);
    }
    claims.sort_by_key(|claim| claim.addresses.start);
    claims
}

/// Takes the objects out of the free heap, which is the first of `regions`. All three lie mixed in the same addresses.
fn divide_heap(regions: &mut Vec<Region>) {
    let (mut old, mut young) = (0, 0);
    heap::memory().for_each_occupied(|part| {
        // A large array need not have been touched.
        let resident = os::resident_bytes(part.addresses);
        old += part.old_bytes.min(resident);
        young += (part.aged_bytes + part.new_bytes).min(resident.saturating_sub(part.old_bytes));
    });
    let free = &mut regions[0];
    let objects = [(Area::YoungObjects, young), (Area::OldObjects, old)].map(|(area, bytes)| {
        let resident_kib = free.resident_kib.min(bytes / KIB);
        free.resident_kib -= resident_kib;
        Region { area, name: None, addresses: free.addresses.clone(), pieces: 1, resident_kib }
    });
    regions.splice(..0, objects);
}

// SPDX-License-Identifier: GPL-2.0-only

//! Maps, sorting, formatting and trait objects. step-oracle steps work().
use std::arch::asm;
use std::collections::BTreeMap;
use std::fmt::Display;

#[inline(never)]
fn describe(items: &[Box<dyn Display>]) -> String {
    items.iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

#[inline(never)]
fn work(text: &str) -> usize {
    let mut depths = BTreeMap::new();
    for path in text.split(':') {
        depths.insert(path.to_uppercase(), path.matches('/').count());
    }
    let mut items: Vec<Box<dyn Display>> = Vec::new();
    for (path, depth) in depths {
        items.push(Box::new(path));
        items.push(Box::new(depth));
    }
    describe(&items).len()
}

fn main() {
    unsafe { asm!("int3") };
    let length = work("/usr/bin:/bin");
    unsafe { asm!("int3") };
    println!("{length}");
}

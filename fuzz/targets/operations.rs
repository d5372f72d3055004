//! The input spells out steps, which the engine and the model must take alike.

#![no_main]

#[allow(dead_code, unused_imports, reason = "the tests use more of the model")]
#[path = "../../tests/engine/model/reference/mod.rs"]
mod reference;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/engine/damage/scratch.rs"]
mod scratch;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let scratch = scratch::Scratch::new();
    let steps = reference::Step::from_bytes(input);
    if let Err(failure) = reference::run(&scratch.path(), &steps) {
        panic!("{failure}");
    }
});

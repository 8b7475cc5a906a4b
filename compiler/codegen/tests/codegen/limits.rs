//! Programs that outgrow an offset, a branch or the argument registers.

use crate::{assemble, assert_runs_right, parse};
use sysyc_codegen::Target;

fn check(text: &str) {
    Target::ALL.into_iter().for_each(|target| assert_runs_right(&parse(text), target));
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Stores through `base` at offsets around every encoding's edge, then prints them back.
fn far_accesses(base: &str, first_value: usize) -> String {
    let offsets =
        [0, 4, 252, 256, 2044, 2048, 4092, 4096, 16380, 16384, (1 << 20) - 4, 1 << 20, (1 << 23) + 4, (1 << 24) + 2052];
    let name = |index: usize, part| format!("%{}", first_value + 2 * index + part);
    let store =
        |i| format!("{0} = ptradd ptr {base}, {1}:i64\nstore {2}, {0}", name(i, 0), offsets[i], first_value + i);
    let load = |i| format!("{0} = load i32 {1}\ncall putint({0})", name(i, 1), name(i, 0));
    lines(offsets.len(), store) + &lines(offsets.len(), load)
}

#[test]
fn far_offsets_in_frames_globals_and_parameters() {
    let (slots, global) = (far_accesses("&1", 100) + &far_accesses("&2", 200), far_accesses("@big", 300));
    check(&format!(
        "global @big[5000000]\nfunc void @f(%0: ptr) {{\nb0:\n{}return\n}}
         func i32 @main() {{\nslot &0[3]\nslot &1[4200000]\nslot &2[4300000]\nb0:\nstore 9, &0\n{slots}{global}
         call @f(&2)\n%0 = load i32 &0\ncall putint(%0)\nreturn 0\n}}",
        far_accesses("%0", 1)
    ));
}

#[test]
fn hundreds_of_mixed_arguments_cross_a_large_frame() {
    let count = 700;
    let is_float = |index: usize| index < 12 || index % 3 == 0;
    let list = |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let parameters = list(&|i| format!("%{i}: {}", if is_float(i) { "f32" } else { "i32" }));
    let arguments = list(&|i| if is_float(i) { format!("{i}.5:f32") } else { format!("-{i}") });
    let prints = lines(count, |i| format!("call {}(%{i})", if is_float(i) { "putfloat" } else { "putint" }));
    check(&format!(
        "func void @f({parameters}) {{\nslot &0[20000]\nb0:\nstore 1, &0\n{prints}return\n}}
         func i32 @main() {{\nb0:\ncall @f({arguments})\nreturn 0\n}}"
    ));
}

#[test]
fn variadic_floats_are_doubles_and_strings_stay_data() {
    let arguments: String = (0..12).map(|i| format!(", {i}.25:f32, {i}")).collect();
    let format = "%f %d ".repeat(12);
    check(&format!(
        "string $0 = \"{format}\\22\\0a\\5c\\0a.globl x; # //\"
         func i32 @main() {{\nb0:\ncall putf($0{arguments})\nreturn 0\n}}"
    ));
}

#[test]
fn branches_reach_across_a_megabyte() {
    // Each line is two instructions for the constant and one that uses it.
    let body = lines(100_000, |i| format!("%{} = xor i32 %{}, {}", i + 11, i + 10, 0x1234_5678 + 7 * i));
    check(&format!(
        "func i32 @main() {{\nb0:\njump b1\nb1:\n%0 = phi i32 [b0: 0], [b3: %3]\n%10 = phi i32 [b0: 1], [b3: %4]
         %1 = and i32 %0, 1\n%2 = cmp.eq i1 %1, 0\nbranch %2, b2, b3\nb2:\n{body}jump b3
         b3:\n%4 = phi i32 [b1: %0], [b2: %100010]\ncall putint(%4)\n%3 = add i32 %0, 1\n%5 = cmp.lt i1 %3, 4
         branch %5, b1, b4\nb4:\nreturn 0\n}}"
    ));
}

#[test]
fn a_sparse_initializer_takes_no_room() {
    let text = "const @sparse[30000000] = {1: 5, 3: 6, 29999999: 7}\nfunc i32 @main() {\nb0:
        %0 = ptradd ptr @sparse, 12:i64\n%1 = load i32 %0\ncall putint(%1)
        %2 = ptradd ptr @sparse, 119999996:i64\n%3 = load i32 %2\ncall putint(%3)\nreturn 0\n}";
    check(text);
    let assembly = assemble(&parse(text), Target::AArch64, true);
    assert!(assembly.split(".bss").nth(1).unwrap().contains("sy.sparse:"), "{assembly}");
    assert!(!assembly.contains("init_array"), "a bare board may not run it");
}

#[test]
fn a_sparse_initializer_runs_once_though_main_runs_twice() {
    check(
        "global @sparse[300000] = {0: 5, 299999: 7}\nfunc i32 @main() {\nb0:
         %0 = load i32 @sparse\ncall putint(%0)\n%1 = cmp.eq i1 %0, 5\nbranch %1, b1, b2
         b1:\nstore 6, @sparse\n%2 = call i32 @main()\njump b2\nb2:\nreturn 0\n}",
    );
}

#[test]
fn names_collide_with_nothing_and_only_main_is_exported() {
    let text = "global @x0[1] = {0: 4}\nglobal @a0[2000]\nfunc void @memset() {\nb0:\ncall putint(1)\nreturn\n}
        func i32 @main() {\nb0:\ncall @memset()\ncall memset(@a0, 1, 8000:i64)\n%0 = load i32 @x0\ncall putint(%0)
        %1 = load i32 @a0\ncall putint(%1)\nreturn 0\n}";
    check(text);
    assert_eq!(assemble(&parse(text), Target::RiscV64, true).matches(".globl").count(), 1);
}

#[test]
fn large_arrays_start_in_different_cache_sets() {
    let assembly = assemble(&parse("global @a[4096]\nglobal @b[4096]\nglobal @c[4096]"), Target::AArch64, true);
    let sizes =
        assembly.lines().filter_map(|line| line.strip_prefix("\t.zero ")).map(|bytes| bytes.parse::<u32>().unwrap());
    assert_eq!(sizes.collect::<Vec<_>>(), [16384, 1600, 16384, 1600, 16384]);
}

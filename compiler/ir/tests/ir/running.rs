use sysyc_ir::interp::{self, Options, TrapKind};
use sysyc_ir::{float, parse};

fn run(text: &str, input: &str) -> Result<(String, i32), TrapKind> {
    let mut output = Vec::new();
    let options = Options { check: true, fuel: Some(1000) };
    let outcome = interp::run(&parse(text).unwrap(), &mut input.as_bytes(), &mut output, options);
    outcome.map(|outcome| (String::from_utf8(output).unwrap(), outcome.exit_code)).map_err(|trap| trap.kind)
}

fn main_with(body: &str) -> String {
    format!("func i32 @main() {{\nslot &a[2]\nentry:\n{body}\nreturn 0\n}}")
}

#[test]
fn the_sample_runs() {
    assert_eq!(run(crate::VERSION_1, ""), Ok(("36 \" 0.25\"\n".into(), 3)));
}

#[test]
fn faults_are_caught() {
    let trap = |body| run(&main_with(body), "").unwrap_err();
    assert_eq!(trap("%p = index.4 ptr &a, 2\nstore 1, %p"), TrapKind::OutOfBounds { index: 2, length: 2 });
    assert_eq!(trap("call undefine(&a)\n%x = load i32 &a"), TrapKind::Uninitialized);
    assert_eq!(trap("%x = rem i32 1, 0"), TrapKind::DivisionByZero);
    assert_eq!(trap("jump spin\nspin:\njump spin\nnever:"), TrapKind::OutOfFuel);
}

#[test]
fn an_access_is_checked_against_its_own_object() {
    // Some power of two is the distance from one of the interpreter's objects to the next.
    for power in 33..60 {
        let body = format!("%p = ptradd ptr @a, {}:i64\n%q = select ptr true, %p, @b\n%x = load i32 %q", 1i64 << power);
        let text = format!("global @a[2]\nglobal @b[2]\n{}", main_with(&body));
        assert_eq!(run(&text, ""), Err(TrapKind::OutOfBounds { index: 1 << (power - 2), length: 2 }));
    }
}

#[test]
fn a_subscript_does_not_wrap_in_an_address() {
    let text = main_with("%p = index.16 ptr &a, 1073741824\n%x = load i32 %p");
    let outcome = interp::run(&parse(&text).unwrap(), &mut "".as_bytes(), &mut Vec::new(), Options::default());
    assert_eq!(outcome.unwrap_err().kind, TrapKind::OutOfBounds { index: 1 << 32, length: 2 });
}

#[test]
fn a_constant_takes_no_store() {
    assert_eq!(run(&format!("const @c[1]\n{}", main_with("store 0, @c")), ""), Err(TrapKind::ReadOnly));
}

/// `%w` points to the word after `@g`.
fn run_beside(worker: &str, main: &str, after_join: &str) -> Result<(), TrapKind> {
    let next_word = "%w = index.4 ptr @g, 1";
    let main = main_with(&format!("{next_word}\ncall start_worker()\nfork @part()\n{main}\ncall join()\n{after_join}"));
    run(&format!("global @g[2]\nfunc void @part() {{\nentry:\n{next_word}\n{worker}\nreturn\n}}\n{main}"), "").map(drop)
}

#[test]
fn a_word_that_one_core_changes_is_its_own() {
    let (load, write_back) = ("%x = load i32 %w", "%x = load i32 %w\nstore %x, %w");
    for other in [load, write_back, "store 2, %w", "call memset(@g, 0, 8:i64)"] {
        assert_eq!(run_beside("store 1, %w", other, ""), Err(TrapKind::Race { index: 1 }), "{other}");
        assert_eq!(run_beside(other, "store 1, %w", ""), Err(TrapKind::Race { index: 1 }), "{other}");
    }
}

#[test]
fn a_stated_range_is_checked() {
    let outcome = |param: &str, load: &str, call: &str| {
        let callee = format!(
            "func i32 @f(%p: i32 in {param}) {{\nentry:\nstore %p, @g\n%x = load i32 @g in {load}\nreturn %x\n}}"
        );
        run(&format!("global @g[1]\n{callee}\n{}", main_with(&format!("%r = call i32 @f(5) in {call}"))), "").map(drop)
    };
    let (wide, narrow) = ("[0, 5]", "[0, 4]");
    assert_eq!(outcome(wide, wide, wide), Ok(()));
    for result in [outcome(narrow, wide, wide), outcome(wide, narrow, wide), outcome(wide, wide, narrow)] {
        assert_eq!(result, Err(TrapKind::OutsideRange(5)));
    }
}

#[test]
fn a_promise_of_ownership_is_checked() {
    let own_second_word = "call own(@g, 2, 3, 1, -1, 0)";
    assert_eq!(run_beside(own_second_word, "store 1, %w", ""), Err(TrapKind::Race { index: 1 }));
    assert_eq!(run_beside("store 1, %w", own_second_word, ""), Err(TrapKind::Race { index: 1 }));
    assert_eq!(run_beside(own_second_word, "store 1, @g", ""), Ok(()));
    let own_odd_words = "call own(@g, 5, 6, 1, 0, 2)";
    assert_eq!(run_beside(own_odd_words, "store 1, %w", ""), Err(TrapKind::Race { index: 1 }));
    assert_eq!(run_beside(own_odd_words, "store 1, @g", ""), Ok(()));
}

#[test]
fn all_that_runs_before_a_join_is_concurrent() {
    use sysyc_ir::Concurrency::{Concurrent, Serial};
    let concurrency = |beside: &str| {
        let function = |name, body| format!("func void @{name}(%p: ptr) {{\nentry:\n{body}\nreturn\n}}\n");
        let functions =
            function("leaf", "") + &function("helper", "call @leaf(%p)") + &function("part", "call @helper(%p)");
        let main = main_with(&format!("fork @part(&a)\n{beside}\ncall join()"));
        let module = parse(&format!("global @g[1]\n{functions}{main}")).unwrap();
        module.function_ids().map(|id| module.concurrency()[id]).collect::<Vec<_>>()
    };
    for calls in ["%q = index.4 ptr &a, 1\ncall @part(%q)", "call @leaf(@g)"] {
        assert_eq!(concurrency(calls), [Concurrent, Concurrent, Concurrent, Serial], "{calls}");
    }
    for other_work in ["store 1, @g", "jump later\nlater:"] {
        assert_eq!(concurrency(other_work), [Concurrent; 4], "{other_work}");
    }
}

#[test]
fn cores_may_share_what_neither_changes() {
    assert_eq!(run_beside("store 1, @g", "store 2, %w", "%x = load i32 @g"), Ok(()));
    assert_eq!(run_beside("%x = load i32 %w", "store 0, %w", "store 1, %w"), Ok(()));
    assert_eq!(run_beside("%x = load i32 %w", "", "store 1, %w\nfork @part()\n%y = load i32 %w\ncall join()"), Ok(()));
}

#[test]
fn floats_are_read_and_printed_as_in_c() {
    let echo = main_with("%n = call i32 getfarray(&a)\ncall putfarray(%n, &a)");
    assert_eq!(run(&echo, "2 -1.5e1 0x1.8P-3").unwrap().0, "2: -0x1.ep+3 0x1.8p-3\n");
    let formats = format!(
        "string $f = \"%-4d|%04x|%e|%g|%c%%\"\n{}",
        main_with("call putf($f, -5, 255, 1234.5:f32, 0.0001:f32, 65)")
    );
    assert_eq!(run(&formats, "").unwrap().0, "-5  |00ff|1.234500e+03|0.0001|A%");
}

#[test]
fn a_hex_float_is_rounded_once() {
    assert_eq!(float::parse("0x1.000001p0"), Some(1.0));
    assert_eq!(float::parse("0x1.00000100000000000001p0"), Some(1.0 + f32::EPSILON));
}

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

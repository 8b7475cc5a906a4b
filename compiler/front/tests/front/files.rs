//! Files as people save them, and the syntax tree's printer.

use sysyc_front::{Source, SourceError, print_ast};

use crate::{ir, messages, run};

const PROGRAM: &str = "// 求和\nint main() {\n\n\tstarttime(); /* 注释 */\n\treturn getint();\n}\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_code() {
    let marked = format!("\u{feff}{PROGRAM}");
    // The second byte of the first comment's last character is a backslash.
    let gbk = b"// \xc7\xf3\xd5\\\nint main() {\n\n\tstarttime(); /* \xd7\xa2\xca\xcd */\n\treturn getint();\n}\n";
    let variants = [
        PROGRAM.replace('\n', "\r\n").into_bytes(),
        PROGRAM.replace('\n', "\r").into_bytes(),
        PROGRAM.replace('\n', "\r\r\n").into_bytes(),
        PROGRAM.replacen('\n', "\r\n", 2).into_bytes(),
        PROGRAM.trim_end().into(),
        format!("{PROGRAM}// no last newline").into_bytes(),
        format!("{PROGRAM}\x1a").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into_bytes(),
        gbk.to_vec(),
    ];
    for variant in variants {
        assert_eq!(ir(&variant), ir(PROGRAM), "{}", variant.escape_ascii());
    }
}

#[test]
fn a_string_keeps_the_bytes_of_its_file() {
    assert_eq!(ir(b"int main() { putf(\"\xc7\xf3\"); }"), ir(r#"int main() { putf("\xc7\xf3"); }"#));
    assert_eq!(run("int main() { putf(\"求\"); }".as_bytes(), b"", false).unwrap(), "求\n0");
}

#[test]
fn what_is_not_text_is_refused_by_name() {
    let refusal = |bytes: &[u8]| Source::decode("a.sy", bytes).unwrap_err();
    assert_eq!(refusal(b"\x7fELF\x02\x01\x01\0\0\0"), SourceError::Binary);
    assert_eq!(refusal(&utf16(PROGRAM, u16::to_le_bytes)), SourceError::WideEncoding);
    assert_eq!(refusal(b"\xff\xfe\0\0i\0\0\0"), SourceError::WideEncoding);
}

#[test]
fn an_empty_file_lacks_main() {
    assert_eq!(messages(" \n"), "error: the program has no `int main()`\n --> test.sy:1:1\n");
}

#[test]
fn the_syntax_tree_prints_as_an_outline() {
    let source = Source::decode("a.sy", b"void f(int a[][2]) {\nif (!x) a[0][1] = 1 - 2 * g(.5) + 3; else return;\n}");
    let expected = "\
function void f  (line 1)
  parameter int a[]
    dimension
      int 2
  if  (line 2)
    unary !
      name x
    assign  (line 2)
      name a
        subscript
          int 0
        subscript
          int 1
      chain
        int 1
        -
          chain
            int 2
            *
              call g
                float 0.5
        +
          int 3
  else
    return  (line 2)
";
    assert_eq!(print_ast(&source.unwrap()).value.unwrap(), expected);
}

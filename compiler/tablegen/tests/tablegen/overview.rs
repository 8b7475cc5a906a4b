//! Each form that LLVM's "TableGen Overview" shows, on a made-up machine.

use crate::language::assert_prints;

const MACHINE: &str = r#"
    def outs; def ins; def set; def plus;
    class Register; def STATUS : Register; def Word;
    class Shape<bits<6> code> { bits<6> Code = code; } def TwoRegisters : Shape<3>;
    class Base<bits<8> number, Shape shape, dag results, dag inputs, string syntax> {
        bits<8> Number = number; Shape Layout = shape; bits<6> LayoutBits = Layout.Code;
        dag Results = results; dag Inputs = inputs; string Syntax = syntax;
        list<Register> Writes = []; bit Commutes = 0; Shape Other = ?;
    }
    class Op<bits<8> number, Shape shape, dag results, dag inputs, string syntax, list<dag> meaning>
        : Base<number, shape, results, inputs, syntax> { list<dag> Meaning = meaning; }
"#;

#[test]
fn a_let_with_comments_surrounds_a_def() {
    let text = r#"let Writes = [STATUS],
                      Commutes = 1 in // either order
                  def SUM : Op<0x01, TwoRegisters, (outs Word:$d), (ins Word:$a, Word:$b), "sum{w}\t{$b, $d|$d, $b}",
                               [(set Word:$d, (plus Word:$a, Word:$b))]>;"#;
    let fields = ["def SUM { // Base Op", "Number = 1;", "LayoutBits = 3;", "Writes = [STATUS];", "Other = ?;"];
    assert_prints(&format!("{MACHINE}{text}"), &fields);
}

#[test]
fn a_record_as_llvm_prints_it_reads_back() {
    let text = r#"def SUM { // Base Op
                      list<dag> Meaning = [(set Word:$d, (plus Word:$a, Word:$b))];
                      list<Register> Reads = [];
                      bits<8> Number = { 0, 0, 0, 0, 0, 1, 0, 1 };
                      Shape Other = ?;
                  }"#;
    assert_prints(&format!("{MACHINE}{text}"), &["bits<8> Number = 5;", "Reads = [];"]);
}

#[test]
fn a_class_fixes_an_argument_of_its_parent() {
    let text = r#"class Feature<string flag, string about> { string Flag = flag; } def Wide : Feature<"wide", "128 bits">;
                  class Model; def NoModel : Model;
                  class Core<string Name, Model M, list<Feature> Has> { Model Timing = M; list<Feature> All = Has; }
                  class PlainCore<string Name, list<Feature> Has> : Core<Name, NoModel, Has>;
                  def Small : PlainCore<"small", [Wide]>;"#;
    assert_prints(text, &["Timing = NoModel;", "All = [Wide];"]);
}

/// The overview's `!foreach` is the old one, whose variable is a field of some record.
#[test]
fn a_multiclass_casts_pasted_names_and_takes_a_substituted_dag() {
    let text = r#"class Node; class Op; class Ty; def i8 : Ty; def i32 : Ty; def fetchi8 : Node; def LDB_x : Op;
                  def plus; def shifted; def SCALE; def none; def Word; def scratch { dag tree; }
                  class Pat<dag from, dag to> { dag From = from; dag To = to; }
                  multiclass Loads<string size, dag base, dag address, Ty ty> {
                      def : Pat<(i32 (!cast<Node>("fetch" # ty) address)), (!cast<Op>("LD" # size # "_x") base)>;
                  }
                  multiclass Bytes<dag base, dag address> {
                      defm : Loads<"B", base, !foreach(scratch.tree, address, !subst(SCALE, none, scratch.tree)), i8>;
                  }
                  defm : Bytes<(i32 Word:$p), (plus Word:$p, (shifted Word:$i, SCALE))>;"#;
    let from = "From = (i32 (fetchi8 (plus Word:$p, (shifted Word:$i, none))));";
    assert_prints(text, &[from, "To = (LDB_x (i32 Word:$p));"]);
}

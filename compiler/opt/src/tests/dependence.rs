//! Independence and distances, against the words that a nest really touches.

use sysyc_ir::Value;

use crate::analysis::{Effects, Memory};
use crate::loops::{Axis, Condition, Facts, Level, Loop, Nest, value_ranges};
use crate::{Context, Options};

/// The factors of `i`, of `j`, of `i * n` and of `n`, and a constant.
type Subscripted = [i128; 5];

fn word([by_i, by_j, by_row, rows, constant]: Subscripted, n: i128, (i, j): (i128, i128)) -> i128 {
    by_i * i + by_j * j + by_row * i * n + rows * n + constant
}

/// Hands over the description of a nest that stores to one subscript and loads from another, and its `m` and `n`.
fn describe(stored: Subscripted, loaded: Subscripted, check: impl FnOnce(&Nest, &[Value])) {
    let text = |[a, b, c, d, e]: Subscripted| format!("a[{a} * i + {b} * j + {c} * i * n + {d} * n + {e}]");
    let program = format!(
        "void f(int m, int n, int a[]) {{ int i = 0; while (i < m) {{ int j = 0;
         while (j < n) {{ {} = {}; j = j + 1; }} i = i + 1; }} }}  int main() {{ return 0; }}",
        text(stored),
        text(loaded)
    );
    let source = sysyc_front::Source::decode("nest", program.as_bytes()).unwrap();
    let mut module = sysyc_front::compile(&source, Default::default()).value.unwrap();
    let id = module.function_ids().find(|&id| module[id].name == "f").unwrap();
    let mut cx = Context::new(Options { machine: sysyc_codegen::Target::AArch64.machine(), minimum_thresholds: false });
    crate::find_pass("simplify").unwrap().run(&mut module, &mut cx);
    let (loops, effects) = (Loop::all(&mut module[id]), Effects::new(&module));
    let (f, root) = (&module[id], &loops[1]);
    let (memory, ranges) = (Memory::new(f, id, &effects, &module.globals), value_ranges(f));
    check(&Nest::new(f, &loops, root, Facts::new(&memory, &ranges, root.header)).unwrap(), f.params());
}

fn subscript_pairs() -> Vec<(Subscripted, Subscripted)> {
    let shapes = [
        [0, 1, 0],
        [1, 0, 0],
        [1, 1, 0],
        [3, 1, 0],
        [3, -1, 0],
        [1, 3, 0],
        [4, 2, 0],
        [0, 1, 1],
        [0, -1, 1],
        [1, 1, 1],
        [0, 2, 1],
    ];
    let shifts = || [-1, 0, 1].into_iter().flat_map(|rows| [-3, -1, 0, 1, 2].map(|constant| (rows, constant)));
    let pairs = shapes.iter().flat_map(|stored| shapes.iter().map(move |loaded| (stored, loaded)));
    let shifted = pairs
        .flat_map(|(&[a, b, c], &[x, y, z])| shifts().map(move |(rows, by)| ([a, b, c, 0, 0], [x, y, z, rows, by])));
    shifted
        .enumerate()
        .filter(|(at, (stored, loaded))| stored[..3] == loaded[..3] || at % 4 == 0)
        .map(|(_, pair)| pair)
        .collect()
}

#[test]
fn iterations_meet_only_where_the_analysis_allows() {
    let (mut independent, mut uniform) = (0, 0);
    for (stored, loaded) in subscript_pairs() {
        describe(stored, loaded, |nest, params| {
            let levels: Vec<&Level> = nest.levels.iter().collect();
            let axes = [0, 1].map(|at| nest.independence(nest.root(), &Axis { levels: vec![levels[at].clone()] }));
            let (vectors, are_uniform) = nest.distances(&levels);
            for (m, n) in (1..=5).flat_map(|m| (1..=5).map(move |n| (m, n))) {
                let holds = |it: &Condition| it.holds_for(&|symbol| if symbol == params[0] { (m, m) } else { (n, n) });
                let (is_free, is_uniform) = (axes.each_ref().map(holds), holds(&are_uniform));
                independent += usize::from(is_free.contains(&true) && m > 1 && n > 1);
                uniform += usize::from(is_uniform && m > 1 && n > 1);
                let iterations = || (0..m).flat_map(|i| (0..n).map(move |j| (i, j)));
                for (x, y) in iterations().flat_map(|x| iterations().map(move |y| (x, y))) {
                    if [stored, loaded].iter().any(|&other| word(stored, n, x) == word(other, n, y)) {
                        let (case, distance) =
                            ((stored, loaded, m, n, x, y), vec![y.0 - x.0, y.1 - x.1].max(vec![x.0 - y.0, x.1 - y.1]));
                        assert!((!is_free[0] || x.0 == y.0) && (!is_free[1] || x.1 == y.1), "{case:?}");
                        assert!(!is_uniform || vectors.contains(&distance), "{case:?} is not in {vectors:?}");
                    }
                }
            }
        });
    }
    assert!(independent > 300 && uniform > 100, "{independent} and {uniform}");
}

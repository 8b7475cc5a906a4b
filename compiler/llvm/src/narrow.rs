//! Bytes and halfwords. Our vectors always have four words, so narrower lanes are cast from those and back.

use sysyc_ir::{LaneBits, NarrowAccess, Packed, Value};

use crate::function::Printer;

const WORDS: &str = "<4 x i32>";

fn lanes_of(count: usize, bits: u32) -> String {
    if count == 1 { format!("i{bits}") } else { format!("<{count} x i{bits}>") }
}

impl Printer<'_> {
    pub fn narrow_access(&mut self, access: NarrowAccess, args: &[Value]) -> String {
        let (bytes, place) = (access.format.bytes(), self.typed(args[args.len() - 1]));
        let [stored, held] = [8 * bytes, access.lane_bits()].map(|bits| lanes_of(access.elements, bits));
        let whole = if access.elements == 1 { "i32" } else { WORDS };
        if access.is_store {
            let lanes = self.cast("bitcast", self.operand(args[0]), whole, &held);
            return format!("store {stored} {}, {place}, align {bytes}", self.cast("trunc", lanes, &held, &stored));
        }
        let loaded = self.helper("narrow", &format!("load {stored}, {place}, align {bytes}"));
        let extension = if access.format.is_signed() { "sext" } else { "zext" };
        if held == whole {
            return format!("{extension} {stored} {loaded} to {whole}");
        }
        format!("bitcast {held} {} to {whole}", self.cast(extension, loaded, &stored, &held))
    }

    pub fn packed(&mut self, how: Packed, lane: LaneBits, args: &[Value]) -> String {
        let (count, ty) = (lane.lanes(), lanes_of(lane.lanes(), lane.bits()));
        let [x, y] = [args[0], args[1]].map(|arg| self.cast("bitcast", self.operand(arg), WORDS, &ty));
        let (both, truths) = (format!("{ty} {x}, {y}"), lanes_of(count, 1));
        let mut test = |text: String| format!("{truths} {}", self.helper("lanes", &text));
        let result = match how {
            Packed::Add | Packed::Sub | Packed::Mul => format!("{} {both}", how.name()),
            Packed::Min => format!("select {}, {ty} {x}, {ty} {y}", test(format!("icmp slt {both}"))),
            Packed::Max => format!("select {}, {ty} {x}, {ty} {y}", test(format!("icmp sgt {both}"))),
            Packed::Eq => format!("sext {} to {ty}", test(format!("icmp eq {both}"))),
            Packed::Gt => format!("sext {} to {ty}", test(format!("icmp sgt {both}"))),
            Packed::Shift => {
                let goes_right = test(format!("icmp slt {ty} {y}, zeroinitializer"));
                let negated = self.helper("amount", &format!("sub {ty} zeroinitializer, {y}"));
                let right = self.helper("right", &format!("ashr {ty} {x}, {negated}"));
                format!("select {goes_right}, {ty} {right}, {ty} {}", self.helper("left", &format!("shl {both}")))
            }
            Packed::Narrow => {
                let even: Vec<String> = (0..count).map(|at| format!("i32 {}", 2 * at)).collect();
                format!("shufflevector {ty} {x}, {ty} {y}, <{count} x i32> <{}>", even.join(", "))
            }
        };
        format!("bitcast {ty} {} to {WORDS}", self.helper("packed", &result))
    }

    fn cast(&mut self, how: &str, value: String, from: &str, to: &str) -> String {
        if from == to { value } else { self.helper("narrow", &format!("{how} {from} {value} to {to}")) }
    }
}

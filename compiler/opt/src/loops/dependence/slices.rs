//! Sections of arrays in a nest: those that belong to the values of an axis, and those that this core owns.

use sysyc_ir::Value;

use crate::algebra::Polynomial;
use crate::loops::{Access, Axis, Condition, Nest, Outlook};

/// For the value `x` of an axis, the nest writes only the `|stride|` words of `array` from `x * stride + offset` on.
pub struct Slices {
    pub array: Value,
    pub stride: Polynomial,
    pub offset: Polynomial,
    /// Unless this is zero, those are offsets within any row of so many words.
    pub period: i32,
    /// What that rests on.
    pub holds: Condition,
}

impl Slices {
    pub fn width(&self) -> Polynomial {
        self.stride.times(self.stride.leading_sign())
    }
}

impl Nest {
    /// How the axis divides the object that `model` stores to, if that is likely to be into rows or into columns.
    pub fn slices(&self, axis: &Axis, model: &Access) -> Option<Slices> {
        let rows = self.rows(&model.words).into_iter().filter_map(|row| i32::try_from(row.as_constant()?).ok());
        [0].into_iter().chain(rows).find_map(|period| self.slices_with_period(axis, model, period))
    }

    fn slices_with_period(&self, axis: &Axis, model: &Access, period: i32) -> Option<Slices> {
        let mut stride = None;
        let mut rests = Vec::new();
        let mut holds = Condition::ALWAYS;
        for store in self.stores().filter(|store| self.may_be_same_object(store, model)) {
            let (own_stride, rest) =
                store.words.modulo(&Polynomial::constant(period)).split(axis.level_around(store)?.counter)?;
            if store.base != model.base || *stride.get_or_insert_with(|| own_stride.clone()) != own_stride {
                return None;
            }
            if !store.is_exact {
                holds = holds.and(self.fits_i32(&store.words));
            }
            rests.push(rest);
        }
        let stride = stride.filter(|stride| !stride.is_zero() && !self.varies_in(stride, self.root()))?;
        let least: Vec<Polynomial> =
            rests.iter().map(|rest| Some(self.minimum(rest.clone(), self.root())?.0)).collect::<Option<_>>()?;
        let offset = least.into_iter().min_by_key(Polynomial::constant_term)?;
        let mut slices = Slices { array: model.base, stride, offset, period, holds };
        if period != 0 {
            // The axis must not run on into the next row.
            let (low, high) = self.counter_range(axis.first());
            let covered = &(high.clone() - low).plus(1) * &slices.width();
            let stays_in_row = self.non_negative(Polynomial::constant(period) - &covered);
            slices.holds = slices.holds.and(stays_in_row).and(self.fits_i32(low)).and(self.fits_i32(high));
        }
        let end = slices.offset.clone() + &slices.width();
        let inside = rests.into_iter().map(|rest| {
            self.non_negative(rest.clone() - &slices.offset).and(self.non_negative(end.clone().plus(-1) - &rest))
        });
        let fit = [&slices.stride, &slices.offset, &end].map(|polynomial| self.fits_i32(polynomial));
        slices.holds = Condition::all(inside.chain(fit)).and(slices.holds);
        (self.outlook(&slices.holds) == Outlook::Likely).then_some(slices)
    }

    /// That the other core changes no word that the access could reach, even in iterations that do not make it.
    /// The access must also stay within its object, so that its polynomial is its true offset.
    pub fn is_owned(&self, access: &Access) -> Condition {
        let Some((section, operands)) = self.owned.iter().find(|(section, _)| section.array == access.base) else {
            return Condition::NEVER;
        };
        let [from, to, stride, offset] = operands;
        let [low, end] = [from, to].map(|end| end * stride + offset);
        // An `i32` equals its polynomial only if that fits.
        let are_exact = Condition::all(operands.iter().map(|operand| self.fits_i32(operand)));
        let within_period = access.words.modulo(&Polynomial::constant(section.period));
        self.if_hopeful(are_exact.and(self.always_lies_in(&within_period, &low, &end)))
    }

    pub(super) fn fits_i32(&self, polynomial: &Polynomial) -> Condition {
        let below_max = self.non_negative(Polynomial::constant(i32::MAX) - polynomial);
        below_max.and(self.non_negative(polynomial.clone().plus(1i64 << 31)))
    }
}

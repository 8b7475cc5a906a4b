//! Finds the name that a misspelt one was meant to be, by Damerau-Levenshtein distance.

/// Longer names are not compared, since the distance takes quadratic time.
const LONGEST_NAME: usize = 64;

/// The candidate nearest to `name`, if at most a third of its letters are wrong. Case counts for nothing.
pub(crate) fn nearest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let (name, allowed) = (name.to_ascii_lowercase(), name.len() / 3);
    let similar = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed);
    let distances = similar.map(|candidate| (strsim::osa_distance(&name, &candidate.to_ascii_lowercase()), candidate));
    distances.min().filter(|&(distance, _)| distance <= allowed).map(|(_, candidate)| candidate)
}

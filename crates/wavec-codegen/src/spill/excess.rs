//! By how much the pressure exceeds its goal at each place, in a tree whose operations on a range
//! take logarithmic time.

use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct Node {
    /// The most at any place below, with `lowered` taken off.
    most: i32,
    /// What has been taken off all places below, and not noted further down.
    lowered: i32,
}

/// Node 1 is the root, node `n` has the children `2n` and `2n + 1`, and the places are the leaves.
pub struct Excess(Vec<Node>);

impl Excess {
    pub fn new(places: &[i32]) -> Excess {
        let leaves = places.len().next_power_of_two();
        let mut nodes = vec![Node::default(); 2 * leaves];
        nodes[leaves..].iter_mut().zip(places).for_each(|(leaf, &excess)| leaf.most = excess);
        for node in (1..leaves).rev() {
            nodes[node].most = nodes[2 * node].most.max(nodes[2 * node + 1].most);
        }
        Excess(nodes)
    }

    /// The most at any of the places.
    pub fn most_in(&self, places: Range<usize>) -> i32 {
        self.most_below(1, 0..self.0.len() / 2, &places)
    }

    pub fn lower(&mut self, places: Range<usize>) {
        self.lower_below(1, 0..self.0.len() / 2, &places);
    }

    fn most_below(&self, node: usize, span: Range<usize>, places: &Range<usize>) -> i32 {
        let (Node { most, lowered }, middle) = (self.0[node], span.start.midpoint(span.end));
        if places.end.min(span.end) <= places.start.max(span.start) {
            i32::MIN
        } else if places.start <= span.start && span.end <= places.end {
            most
        } else {
            let left = self.most_below(2 * node, span.start..middle, places);
            left.max(self.most_below(2 * node + 1, middle..span.end, places))
                .saturating_sub(lowered)
        }
    }

    fn lower_below(&mut self, node: usize, span: Range<usize>, places: &Range<usize>) {
        if places.start <= span.start && span.end <= places.end {
            self.0[node].lowered += 1;
            self.0[node].most -= 1;
        } else if places.start.max(span.start) < places.end.min(span.end) {
            let middle = span.start.midpoint(span.end);
            self.lower_below(2 * node, span.start..middle, places);
            self.lower_below(2 * node + 1, middle..span.end, places);
            let most = self.0[2 * node].most.max(self.0[2 * node + 1].most);
            self.0[node].most = most - self.0[node].lowered;
        }
    }
}

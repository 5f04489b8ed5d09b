//! Changes an input's trees, since changed bytes seldom get past a parser.

mod tree;
mod words;

use fastrand::Rng;

use self::tree::{Kind, Path, Tree};
use self::words::{AWKWARD, KNOWN, LITERALS};
use crate::input::{self, SEPARATOR};

/// `own` with one part changed, often with something of `other`. None leaves it to libFuzzer.
pub fn mutated(own: &[u8], other: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut rng = Rng::with_seed(seed.into());
    if rng.u8(..16) == 0 {
        return None;
    }
    let mut parts = input::parts(own);
    // A part is chosen by its size.
    let byte = rng.usize(..=own.len());
    let at = input::parts(&own[..byte]).len() - 1;
    let mut tree = Tree::parse(parts[at])?;
    let donor = Tree::parse(rng.choice(input::parts(other))?);
    let donor = donor.filter(|it| it.is_xml() == tree.is_xml()).unwrap_or_else(|| tree.clone());
    let mut mutator = Mutator { rng, gifts: donor.paths(), donor };
    for _ in 0..mutator.rng.usize(1..=3) {
        mutator.change(&mut tree);
    }
    let mut text = String::new();
    tree.write(&mut text);
    parts[at] = text.as_bytes();
    Some(parts.join(SEPARATOR))
}

/// `own` with a run of `other`'s bytes in it.
pub fn spliced(own: &[u8], other: &[u8], seed: u32) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed.into());
    let (before, after) = own.split_at(rng.usize(..=own.len()));
    let run = &other[rng.usize(..=other.len())..];
    [before, &run[..rng.usize(..=run.len())], after].concat()
}

struct Mutator {
    rng: Rng,
    donor: Tree,
    gifts: Vec<Path>,
}

impl Mutator {
    fn change(&mut self, tree: &mut Tree) -> Option<()> {
        let path = self.rng.choice(tree.paths())?;
        let (at, above) = path.split_last()?;
        match self.rng.u8(..16) {
            0 | 1 => _ = tree.at_mut(above).children.remove(*at),
            2..=5 => self.graft(tree)?,
            6 => {
                // A node takes the place of one below it, or the other way round.
                let outer = &path[..self.rng.usize(1..=path.len())];
                let (from, to) = if self.rng.bool() { (outer, &*path) } else { (&*path, outer) };
                let copy = tree.at(from).clone();
                replace(tree.at_mut(to), copy);
            }
            7 => {
                let gift = self.gift()?;
                replace(tree.at_mut(&path), gift);
            }
            8 | 9 => tree.at_mut(&path).name = self.word(&tree.at(&path).name)?,
            10 | 11 => self.refer(tree, &path)?,
            _ => self.rewrite(tree.at_mut(&path))?,
        }
        Some(())
    }

    fn gift(&mut self) -> Option<Tree> {
        Some(self.donor.at(self.rng.choice(&self.gifts)?).clone())
    }

    /// Adds one of the donor's nodes, where there is one to a parent like the one that it had.
    fn graft(&mut self, tree: &mut Tree) -> Option<()> {
        let from = self.rng.choice(&self.gifts)?;
        let home = self.donor.at(&from[..from.len() - 1]);
        let is_alike = |path: &&Path| {
            let node = tree.at(path);
            let shares = |child: &Tree| home.children.iter().any(|it| it.name == child.name);
            node.name == home.name || (node.kind == Kind::Map && node.children.iter().any(shares))
        };
        let mut parents = tree.paths();
        parents.push(Path::new());
        parents.retain(|path| tree.at(path).is_container());
        let alike: Vec<_> = parents.iter().filter(is_alike).collect();
        let parent = self.rng.choice(alike).or_else(|| self.rng.choice(&parents))?;
        let children = &mut tree.at_mut(parent).children;
        children.insert(self.rng.usize(..=children.len()), self.donor.at(from).clone());
        Some(())
    }

    /// Makes a node name another, which is how cycles and sharing come about.
    fn refer(&mut self, tree: &mut Tree, path: &Path) -> Option<()> {
        let mut targets = tree.paths();
        if tree.is_xml() {
            let (mut links, is_link) = (targets.clone(), |it: &Tree| it.text.contains([':', '#']));
            links.retain(|it| is_link(tree.at(it)) && !tree.at(it).name.starts_with("xmlns"));
            targets.retain(|it| ["name", "id", "Id"].contains(&tree.at(it).name.as_str()));
            let name = tree.at(&self.rng.choice(targets)?).text.clone();
            let like = &tree.at(self.rng.choice(&links)?).text;
            let link = like.split_inclusive([':', '#']).next()?.to_owned() + &name;
            tree.at_mut(self.rng.choice(&links)?).text = link;
            return Some(());
        }
        targets.retain(|it| tree.at(it).kind == Kind::Map);
        let target = self.rng.choice(targets)?;
        let step = |end: usize| match tree.at(&target[..end]).kind {
            Kind::List => format!("/{}", target[end]),
            _ => format!("/{}", tree.at(&target[..=end]).name.replace('/', "~1")),
        };
        let pointer = format!("#{}", (0..target.len()).map(step).collect::<String>());
        let node = tree.at_mut(path);
        if node.kind != Kind::Map || self.rng.bool() {
            *node = Tree::new(Kind::Map, &node.name, "");
        }
        node.children.insert(0, Tree::new(Kind::String, "$ref", &pointer));
        Some(())
    }

    /// Gives a leaf another value, or a container one more leaf.
    fn rewrite(&mut self, node: &mut Tree) -> Option<()> {
        if node.is_container() {
            let kind = match node.kind {
                Kind::Element if self.rng.bool() => Kind::Attribute,
                Kind::Element => Kind::Text,
                _ => Kind::Literal,
            };
            let mut leaf = Tree::new(kind, &self.word("")?, "");
            self.rewrite(&mut leaf)?;
            node.children.push(leaf);
            return Some(());
        }
        let was_literal = node.kind == Kind::Literal || node.text.parse::<f64>().is_ok();
        let is_literal = was_literal == (self.rng.u8(..5) > 0);
        node.text = match is_literal {
            true => (*self.rng.choice(LITERALS)?).to_owned(),
            false => self.word(&node.text)?,
        };
        if !node.is_xml() {
            node.kind = if is_literal { Kind::Literal } else { Kind::String };
        }
        Some(())
    }

    fn word(&mut self, old: &str) -> Option<String> {
        let awkward = *self.rng.choice(AWKWARD)?;
        Some(match self.rng.u8(..8) {
            0 => awkward.to_owned(),
            1 | 2 => {
                let head = toolkiln_base::text::prefix(old, self.rng.usize(..=old.len()));
                [head, awkward, &old[head.len()..]].concat()
            }
            3 => {
                let gift = self.gift()?;
                if gift.text.is_empty() { gift.name } else { gift.text }
            }
            4 => {
                // libFuzzer knows which texts this one was compared with.
                let mut bytes = [old.as_bytes(), &[0; 32]].concat();
                let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, old.len(), old.len() + 32);
                String::from_utf8_lossy(&bytes[..size]).into_owned()
            }
            _ => {
                let prefix = old.split_inclusive(':').next().filter(|it| it.ends_with(':'));
                let word = self.rng.choice(KNOWN.iter())?;
                prefix.filter(|_| !word.contains(':')).unwrap_or_default().to_owned() + word
            }
        })
    }
}

/// In JSON the name belongs to the place, and not to the value.
fn replace(node: &mut Tree, mut new: Tree) {
    if !node.is_xml() {
        new.name = std::mem::take(&mut node.name);
    }
    *node = new;
}

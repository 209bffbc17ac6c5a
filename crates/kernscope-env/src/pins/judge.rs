//! Weighs all that a project says of one package.

use std::collections::BTreeSet;

use super::project::ManagedProject;
use super::report::{Hold, ProjectLine};
use crate::claim::{PackageClaim, Reach, RequirementShape};
use crate::managers::python::marker;
use crate::pin::{Allowed, Pin};
use crate::{Package, dotted};

const DEVELOPMENT: &str = "It is for work on the project, so it need not reach users.";

/// A sign that the lock file holds a package back.
pub(super) struct Sign {
    /// A later version that an update would take, or that the project once had.
    pub later: String,
    /// How that is known, as a sentence.
    pub evidence: String,
}

/// What is known of one package.
pub(super) struct Case<'a> {
    /// The locked package, or just a name.
    pub package: Package,
    pub claims: Vec<&'a PackageClaim>,
    pub sign: Option<Sign>,
    /// Whether the user asked about it.
    pub is_named: bool,
}

impl Case<'_> {
    /// The version that is being held.
    fn version(&self) -> Option<&str> {
        let named =
            || self.claims.iter().find_map(|claim| claim.range.as_ref()?.version.as_deref());
        self.package.version.as_deref().or_else(named)
    }

    /// The first version that a hold has to keep out.
    fn next(&self) -> Option<String> {
        self.version().map(dotted::next_patch)
    }

    /// The first later version that a claim names and allows: the start of a union's next member.
    fn beyond_gap(&self, claim: &PackageClaim) -> Option<String> {
        let (held, ecosystem) = (self.version()?, self.package.ecosystem);
        let named = claim.range.as_ref()?.text.split(|c: char| !c.is_ascii_digit() && c != '.');
        let in_full = |text| {
            let mut numbers = dotted::numbers(text);
            numbers.resize(numbers.len().max(3), 0);
            dotted::join(&numbers)
        };
        (named.filter(|text| text.starts_with(|c: char| c.is_ascii_digit())).map(in_full))
            .filter(|later| ecosystem.compare(later, held).is_gt() && claim.allows(later))
            .min_by(|a, b| ecosystem.compare(a, b))
    }

    fn lets_next_in(&self, claim: &PackageClaim) -> bool {
        self.next().is_some_and(|next| claim.allows(&next))
    }

    /// Whether a claim keeps later versions out, wherever it may stand.
    fn holds(&self, claim: &PackageClaim) -> bool {
        let keeps_out = |later: &str| !claim.allows(later);
        match (claim.shape(), &self.sign) {
            (None | Some(RequirementShape::Exact), _) => true,
            (Some(RequirementShape::Union { .. }), _) => false,
            (_, Some(sign)) => keeps_out(&sign.later),
            (Some(RequirementShape::Capped), None) => true,
            (Some(RequirementShape::Series | RequirementShape::Floor), None) => {
                self.next().as_deref().is_some_and(keeps_out)
            }
        }
    }

    fn is_deliberate(&self, claim: &PackageClaim) -> bool {
        let is_plain = match claim.shape() {
            Some(RequirementShape::Floor) => true,
            Some(RequirementShape::Series) => !self.holds(claim),
            _ => false,
        };
        !is_plain || claim.is_meant_to_hold || claim.reach == Reach::Refused
    }

    /// Whether anything says that the package is meant to be held.
    pub fn is_held(&self) -> bool {
        let is_explained = self.claims.iter().any(|claim| self.holds(claim));
        self.is_named
            || self.sign.is_some() && !is_explained
            || self.claims.iter().any(|claim| self.is_deliberate(claim))
    }

    /// The claim that reads like a pin of the present version, and is not one.
    pub fn lookalike(&self) -> Option<&PackageClaim> {
        self.claims.iter().copied().find(|claim| {
            let Some(range) = &claim.range else { return false };
            // Cargo writes the full version of every dependency that it adds.
            let is_locked_version = self.package.ecosystem == crate::Ecosystem::Julia
                && self.package.version.as_ref() == Some(&range.text);
            self.lets_next_in(claim)
                && (range.shape == RequirementShape::Series || is_locked_version)
        })
    }

    /// The claims that decide: those that override, else the strictest.
    fn deciding(&self) -> Vec<&PackageClaim> {
        let is_live = |claim: &PackageClaim| claim.reach != Reach::Nobody;
        let tiers: [&dyn Fn(&PackageClaim) -> bool; 4] = [
            &|claim| claim.reach == Reach::Refused,
            &|claim| claim.overrides && is_live(claim) && !self.only_repeats(claim),
            &|claim| self.holds(claim) && !self.lets_next_in(claim) && is_live(claim),
            &|claim| self.holds(claim),
        ];
        let of_tier = |is_in: &dyn Fn(&PackageClaim) -> bool| -> Vec<&PackageClaim> {
            self.claims.iter().copied().filter(|claim| is_in(claim)).collect()
        };
        tiers.into_iter().map(of_tier).find(|claims| !claims.is_empty()).unwrap_or_default()
    }

    /// Whether an override asks for just what the project's users get anyway.
    fn only_repeats(&self, claim: &PackageClaim) -> bool {
        let text = |claim: &PackageClaim| claim.range.as_ref().map(|range| range.text.clone());
        let is_same =
            |other: &&PackageClaim| other.reach == Reach::Users && text(other) == text(claim);
        claim.range.is_some() && self.claims.iter().any(is_same)
    }

    pub fn judge(&self, project: &ManagedProject) -> Hold {
        let deciding = self.deciding();
        let any = |reaches: &[Reach]| {
            deciding.iter().any(|claim| reaches.contains(&claim.reach) && self.holds(claim))
        };
        let survives_update = any(&[Reach::Users, Reach::SomeUsers, Reach::Project]);
        let holding = deciding.iter().filter(|claim| self.holds(claim));
        let markers: Vec<&str> = holding.filter_map(|claim| claim.marker.as_deref()).collect();
        let reaches_users = match any(&[Reach::Users]) || marker::cover_everyone(&markers) {
            false if any(&[Reach::SomeUsers]) => None,
            reaches => Some(reaches),
        };
        let shown = if deciding.is_empty() { &self.claims } else { &deciding };
        let mut places: Vec<ProjectLine> = shown.iter().map(|claim| project.place(claim)).collect();
        let mut reasons: Vec<String> = (shown.iter())
            .filter(|claim| reaches_users != Some(true) || claim.reach == Reach::Users)
            .flat_map(|claim| self.reasons(claim))
            .collect();
        if deciding.is_empty() {
            reasons.extend(self.lock_only(project, &mut places));
        }
        // One line may mention a package many times, and many lines may give one reason.
        let (mut seen_places, mut seen_reasons) = (BTreeSet::new(), BTreeSet::new());
        places.retain(|place| seen_places.insert((place.file.clone(), place.line)));
        reasons.retain(|reason| seen_reasons.insert(reason.clone()));
        let mut telling = shown
            .iter()
            .filter(|claim| self.is_deliberate(claim) || !deciding.is_empty())
            .peekable();
        let development = telling.peek().is_some() && telling.all(|claim| claim.is_development);
        // Whoever names a package asks whether its hold reaches users.
        let is_sound = match development && !self.is_named {
            true => {
                deciding.iter().any(|claim| self.holds(claim) && claim.range.is_some())
                    || survives_update
            }
            false => survives_update && reaches_users != Some(false),
        };
        reasons.extend(development.then(|| DEVELOPMENT.to_owned()));
        let version = self.version();
        let allowed =
            self.wanted(shown).or(version.map(|version| Allowed::Good { version, later: &[] }));
        let fix = allowed.filter(|_| reaches_users == Some(false) && !development).map(|allowed| {
            project.manager.pin_lines(project.folder, &Pin { package: &self.package, allowed })
        });
        Hold {
            package: self.package.name.clone(),
            ecosystem: self.package.ecosystem,
            version: version.map(str::to_owned),
            survives_update,
            reaches_users,
            development,
            is_sound,
            places,
            reasons,
            fix: fix.unwrap_or_default(),
        }
    }

    /// The requirement that the project wrote, or meant to, where that one is sound.
    fn wanted<'a>(&self, claims: &[&'a PackageClaim]) -> Option<Allowed<'a>> {
        claims.iter().find_map(|claim| {
            let range = claim.range.as_ref()?;
            match &range.shape {
                RequirementShape::Union { meant } => meant.as_deref().map(Allowed::Written),
                _ if self.holds(claim) => Some(Allowed::Written(&range.text)),
                _ => None,
            }
        })
    }

    fn reasons(&self, claim: &PackageClaim) -> Vec<String> {
        let mut reasons: Vec<String> = Vec::new();
        reasons.extend(Some(claim.why.to_owned()).filter(|why| !why.is_empty()));
        let Some(range) = &claim.range else {
            reasons.push(
                "Users can only be held to a release, so choose one that has the code you need: \
                 the locked version's release may not."
                    .to_owned(),
            );
            return reasons;
        };
        let text = &range.text;
        let later = self.sign.as_ref().map(|sign| sign.later.clone()).or_else(|| self.next());
        let past_gap =
            || self.beyond_gap(claim).filter(|_| range.shape == RequirementShape::Capped);
        match (&range.shape, later.filter(|later| claim.allows(later)).or_else(past_gap)) {
            (RequirementShape::Union { .. }, _) => reasons.push(format!(
                "In \"{text}\" the comma means \"or\", so its upper limit keeps nothing out."
            )),
            (RequirementShape::Capped, Some(later)) if self.holds(claim) && self.is_named => {
                reasons.push(format!("The limit holds, but \"{text}\" would still allow {later}."));
            }
            (_, Some(later)) if !self.holds(claim) && !text.is_empty() => {
                reasons.push(format!("\"{text}\" is not a pin: it would also allow {later}."));
            }
            _ => {}
        }
        if let Some(locked) = self.package.version.as_ref().filter(|locked| !claim.allows(locked)) {
            reasons.push(format!("The lock file has {locked}, which \"{text}\" does not allow."));
        }
        reasons
    }

    fn lock_only(&self, project: &ManagedProject, places: &mut Vec<ProjectLine>) -> Vec<String> {
        let (Some(lock), Some(_)) = (&project.lock, &self.package.version) else {
            return vec![
                "Nothing holds it: every install takes the newest version allowed.".to_owned(),
            ];
        };
        let name = &self.package.name;
        let marks =
            [format!("{name}]]"), format!("name = \"{name}\""), format!("\"name\": \"{name}\"")];
        let file = project.relative(&lock.path);
        let line = marks.iter().find_map(|mark| lock.line_with(mark, 1));
        let reason = format!(
            "Only {file} holds it. The next update moves it, and those who depend on the project \
             never read that file."
        );
        places.push(ProjectLine { file, line, text: String::new() });
        self.sign.iter().map(|sign| sign.evidence.clone()).chain([reason]).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::pins::{Hold, PinOptions, check};

    fn judged(package: &str, files: &[(&str, &str)]) -> Hold {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let options = PinOptions { package: Some(package.to_owned()), ..PinOptions::default() };
        check(folder.path(), &options).unwrap().holds.remove(0)
    }

    #[test]
    fn a_later_member_of_a_union_is_pointed_out() {
        let uuid = "\"61eb1bfa-7361-4325-ad38-22787b887f55\"";
        let manifest =
            format!("manifest_format = \"2.0\"\n[[deps.G]]\nuuid = {uuid}\nversion = \"0.16.4\"\n");
        let reasons = |compat: &str| {
            let project = format!("[deps]\nG = {uuid}\n[compat]\nG = \"{compat}\"\n");
            judged("G", &[("Project.toml", &project), ("Manifest.toml", &manifest)])
                .reasons
                .concat()
        };
        assert!(reasons("=0.16.4, 0.18, 0.17").contains("would still allow 0.17.0"));
        assert!(!reasons("0.15, =0.16.4").contains("would still allow"));
    }

    #[test]
    fn a_requirement_with_a_marker_reaches_some_users() {
        let project = "[project]\nname = 'x'\ndependencies = ['t==2.1.0; os_name == \"nt\"']\n";
        let hold = judged("t", &[("pyproject.toml", project)]);
        assert_eq!((hold.survives_update, hold.reaches_users), (true, None));
    }

    #[test]
    fn holds_under_opposite_markers_reach_all_users() {
        for (other, reaches) in [("t==2.0.1", Some(true)), ("t>=2", None)] {
            let project = format!(
                "[project]\nname = 'x'\n\
                 dependencies = ['t==2.1.0; os_name == \"nt\"', '{other}; os_name != \"nt\"']\n"
            );
            assert_eq!(judged("t", &[("pyproject.toml", &project)]).reaches_users, reaches);
        }
    }

    #[test]
    fn spacks_alternatives_hold_only_what_they_all_hold() {
        for (specs, survives) in [
            (r#""cuda@=11.8", "cuda@=12.1""#, true),
            (r#""cuda@=11.8", "+openmp""#, false),
            (r#""cuda@=11.8", "cuda@11:""#, false),
            (r#""cuda@12:", "cuda@11:""#, false),
        ] {
            for key in ["any_of", "one_of"] {
                let own = specs.replace("cuda", "");
                let yaml = format!(
                    "spack:\n  packages:\n    cuda:\n      require:\n      - {key}: [{own}]\n"
                );
                let recipe = format!("import spack\nrequires({specs}, policy=\"{key}\")\n");
                let recipe = recipe.replace("cuda", "^cuda");
                for file in [("spack.yaml", yaml.as_str()), ("package.py", &recipe)] {
                    assert_eq!(judged("cuda", &[file]).survives_update, survives, "{file:?}");
                }
            }
        }
    }
}

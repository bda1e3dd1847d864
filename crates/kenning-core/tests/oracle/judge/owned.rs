//! The owner state of each entity that a client controls.

use kenning_client::Owned;

use super::Scene;
use crate::kinds::Field;
use crate::verdict::{Checked, Tally, ensure};
use crate::world::Thing;

impl Scene<'_> {
    fn controlled(&self) -> impl Iterator<Item = &Thing> {
        self.steering.controlled.iter().filter_map(|uid| self.things.get(uid))
    }

    /// Its reference may be empty or not, since that goes by the steering of its own tick.
    pub(super) fn is_owner_state_of(&self, owned: &Owned, thing: &Thing) -> bool {
        let position = (thing.realm.is_some() && thing.realm == self.steering.realm).then_some(thing.at);
        let offset = thing.parent.map(|(_, offset)| offset).filter(|_| owned.parent().is_some());
        let pouch = self.plan.kinds[thing.kind].has(Field::Pouch).then(|| Field::Pouch.value(thing.get(Field::Pouch)));
        (owned.position(), owned.offset(), owned.value("pouch")) == (position, offset, pouch)
            && owned.value("secret") == Some(Field::Secret.value(thing.get(Field::Secret)))
            && [0, thing.get(Field::Pet)].iter().any(|&pet| owned.value("pet") == Some(Field::Pet.value(pet)))
    }
}

pub(super) fn check_owned(scene: &Scene<'_>, tally: &mut Tally) -> Checked {
    let owned = scene.store.owned();
    let expected: Vec<_> = scene.controlled().map(|thing| thing.handle.reference()).collect();
    ensure!(
        owned.iter().map(|it| it.reference()).eq(expected.iter().copied()),
        "the client owns {owned:?}, and should own {expected:?}"
    );
    for (owned, thing) in owned.iter().zip(scene.controlled()) {
        let id = scene.entities.get(&thing.uid()).filter(|_| thing.realm.is_some()).map(|entity| entity.id());
        ensure!(id.is_none() || id == owned.id(), "the owned entity has the wrong id");
        let parent = scene.entities.get(&thing.uid()).and_then(|entity| Some(entity.parent()?.id()));
        ensure!(owned.parent() == parent, "the owned entity is on {:?}, and should be on {parent:?}", owned.parent());
        tally.note_if(parent.is_some(), "owned and attached");
        tally.note(if id.is_some() { "owned and held" } else { "owned and not held" });
    }
    tally.note_if(owned.len() > 1, "several owned");
    Ok(())
}

pub(super) fn check_owner_state(scene: &Scene<'_>, tally: &mut Tally) -> Checked {
    let (store, last) = (scene.store, scene.steering.last_command);
    ensure!(store.last_applied() == last, "the last command is {last}, and the client has {}", store.last_applied());
    for (owned, thing) in store.owned().iter().zip(scene.controlled()) {
        let pet = scene.shown(thing, Field::Pet);
        let is_true = scene.is_owner_state_of(owned, thing) && owned.value("pet") == Some(Field::Pet.value(pet));
        ensure!(is_true, "the client owns {owned:?}, in place of {thing:?} with the pet {pet}\n{:?}", scene.steering);
        tally.note_if(pet != thing.get(Field::Pet), "owners' references withheld");
    }
    Ok(())
}

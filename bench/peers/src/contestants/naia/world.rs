//! The storage that naia leaves to the game. It has one kind of component, inline, so a look-up costs naia the least.

use naia_shared::{
    ComponentFieldUpdate, ComponentKind, ComponentKinds, ComponentUpdate, EntityAndGlobalEntityConverter,
    GlobalWorldManagerType, LocalEntityAndGlobalEntityConverter, Property, ReplicaDynMutWrapper, ReplicaDynRefWrapper,
    ReplicaMutTrait, ReplicaMutWrapper, ReplicaRefTrait, ReplicaRefWrapper, Replicate, ReplicatedComponent, SerdeErr,
    WorldMutType, WorldRefType,
};
use slotmap::SlotMap;

const SERVER_OWNS_ALL: &str = "the protocol lets no client own an entity";

#[derive(Replicate)]
pub struct Thing {
    pub position: Property<[f32; 2]>,
    pub byte: Property<u8>,
}

pub type Entity = slotmap::DefaultKey;

#[derive(Default)]
pub struct World(SlotMap<Entity, Option<Thing>>);

impl World {
    pub fn things(&self) -> impl Iterator<Item = &Thing> {
        self.0.values().flatten()
    }

    pub fn thing_mut(&mut self, entity: Entity) -> Option<&mut Thing> {
        self.0.get_mut(entity)?.as_mut()
    }

    fn thing(&self, entity: Entity) -> Option<&Thing> {
        self.0.get(entity)?.as_ref()
    }
}

/// A reference in the form that naia's wrappers take.
struct Borrowed<T>(T);

impl<R: Replicate> ReplicaRefTrait<R> for Borrowed<&R> {
    fn to_ref(&self) -> &R {
        self.0
    }
}

impl<R: Replicate> ReplicaRefTrait<R> for Borrowed<&mut R> {
    fn to_ref(&self) -> &R {
        self.0
    }
}

impl<R: Replicate> ReplicaMutTrait<R> for Borrowed<&mut R> {
    fn to_mut(&mut self) -> &mut R {
        self.0
    }
}

/// naia takes a world by value, and reads through both kinds of reference.
macro_rules! impl_reading {
    ($reference:ty) => {
        impl WorldRefType<Entity> for $reference {
            fn has_entity(&self, entity: &Entity) -> bool {
                self.0.contains_key(*entity)
            }

            fn entities(&self) -> Vec<Entity> {
                self.0.keys().collect()
            }

            fn has_component<R: ReplicatedComponent>(&self, entity: &Entity) -> bool {
                self.thing(*entity).is_some()
            }

            fn has_component_of_kind(&self, entity: &Entity, _: &ComponentKind) -> bool {
                self.thing(*entity).is_some()
            }

            fn component<R: ReplicatedComponent>(&self, entity: &Entity) -> Option<ReplicaRefWrapper<'_, R>> {
                Some(ReplicaRefWrapper::new(Borrowed(self.thing(*entity)?.to_any().downcast_ref::<R>()?)))
            }

            fn component_of_kind(&self, entity: &Entity, _: &ComponentKind) -> Option<ReplicaDynRefWrapper<'_>> {
                Some(ReplicaDynRefWrapper::new(self.thing(*entity)?.dyn_ref()))
            }
        }
    };
}

impl_reading!(&World);
impl_reading!(&mut World);

impl WorldMutType<Entity> for &mut World {
    fn spawn_entity(&mut self) -> Entity {
        self.0.insert(None)
    }

    fn despawn_entity(&mut self, entity: &Entity) {
        self.0.remove(*entity);
    }

    fn component_kinds(&mut self, entity: &Entity) -> Vec<ComponentKind> {
        self.thing(*entity).map(Thing::kind).into_iter().collect()
    }

    fn component_mut<R: ReplicatedComponent>(&mut self, entity: &Entity) -> Option<ReplicaMutWrapper<'_, R>> {
        Some(ReplicaMutWrapper::new(Borrowed(self.thing_mut(*entity)?.to_any_mut().downcast_mut::<R>()?)))
    }

    fn component_mut_of_kind(&mut self, entity: &Entity, _: &ComponentKind) -> Option<ReplicaDynMutWrapper<'_>> {
        Some(ReplicaDynMutWrapper::new(self.thing_mut(*entity)?.dyn_mut()))
    }

    fn component_apply_update(
        &mut self,
        converter: &dyn LocalEntityAndGlobalEntityConverter,
        entity: &Entity,
        _: &ComponentKind,
        update: ComponentUpdate,
    ) -> Result<(), SerdeErr> {
        self.thing_mut(*entity).ok_or(SerdeErr)?.read_apply_update(converter, update)
    }

    fn component_apply_field_update(
        &mut self,
        converter: &dyn LocalEntityAndGlobalEntityConverter,
        entity: &Entity,
        _: &ComponentKind,
        update: ComponentFieldUpdate,
    ) -> Result<(), SerdeErr> {
        self.thing_mut(*entity).ok_or(SerdeErr)?.read_apply_field_update(converter, update)
    }

    fn insert_component<R: ReplicatedComponent>(&mut self, entity: &Entity, component: R) {
        self.insert_boxed_component(entity, Box::new(component));
    }

    fn insert_boxed_component(&mut self, entity: &Entity, component: Box<dyn Replicate>) {
        self.0[*entity] = Some(*component.to_boxed_any().downcast().expect("the protocol has one component"));
    }

    fn remove_component<R: ReplicatedComponent>(&mut self, entity: &Entity) -> Option<R> {
        let component = self.remove_component_of_kind(entity, &ComponentKind::of::<R>())?;
        component.to_boxed_any().downcast().ok().map(|component| *component)
    }

    fn remove_component_of_kind(&mut self, entity: &Entity, _: &ComponentKind) -> Option<Box<dyn Replicate>> {
        Some(Box::new(self.0.get_mut(*entity)?.take()?))
    }

    fn local_duplicate_entity(&mut self, original: &Entity) -> Entity {
        let copy = self.spawn_entity();
        self.local_duplicate_components(&copy, original);
        copy
    }

    fn local_duplicate_components(&mut self, copy: &Entity, original: &Entity) {
        if let Some(mut component) = self.thing(*original).map(Thing::copy_to_box) {
            component.localize();
            self.insert_boxed_component(copy, component);
        }
    }

    fn mirror_entities(&mut self, copy: &Entity, original: &Entity) {
        if let Some([Some(copy), Some(original)]) = self.0.get_disjoint_mut([*copy, *original]) {
            copy.mirror(original);
        }
    }

    fn mirror_components(&mut self, copy: &Entity, original: &Entity, _: &ComponentKind) {
        self.mirror_entities(copy, original);
    }

    fn entity_publish(
        &mut self,
        _: &ComponentKinds,
        _: &dyn EntityAndGlobalEntityConverter<Entity>,
        _: &dyn GlobalWorldManagerType,
        _: &Entity,
    ) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn component_publish(
        &mut self,
        _: &ComponentKinds,
        _: &dyn EntityAndGlobalEntityConverter<Entity>,
        _: &dyn GlobalWorldManagerType,
        _: &Entity,
        _: &ComponentKind,
    ) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn entity_unpublish(&mut self, _: &Entity) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn component_unpublish(&mut self, _: &Entity, _: &ComponentKind) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn entity_enable_delegation(
        &mut self,
        _: &ComponentKinds,
        _: &dyn EntityAndGlobalEntityConverter<Entity>,
        _: &dyn GlobalWorldManagerType,
        _: &Entity,
    ) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn component_enable_delegation(
        &mut self,
        _: &ComponentKinds,
        _: &dyn EntityAndGlobalEntityConverter<Entity>,
        _: &dyn GlobalWorldManagerType,
        _: &Entity,
        _: &ComponentKind,
    ) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn entity_disable_delegation(&mut self, _: &Entity) {
        unreachable!("{SERVER_OWNS_ALL}");
    }

    fn component_disable_delegation(&mut self, _: &Entity, _: &ComponentKind) {
        unreachable!("{SERVER_OWNS_ALL}");
    }
}

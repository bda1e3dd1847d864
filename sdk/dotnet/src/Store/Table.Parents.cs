using System;

namespace Kenning.Client
{
    // Attachments. A frame that leaves a cycle or a long chain is refused, which bounds each recursion here.
    public sealed partial class Table
    {
        private bool IsFlat => store.Realm!.Axes == 2;

        /// <summary>What the entity is attached to, which is always held.</summary>
        public EntityRef? Parent(int row)
        {
            Checked(row);
            uint parent = IsPositioned ? tracks[row].Parent : 0;
            return parent != 0 && store.TryFind(parent - 1, out EntityRef found) ? found : null;
        }

        /// <summary>The held entities that are attached to it.</summary>
        public ChildEntities Children(int row) => store.ChildrenOf(ids[Checked(row)]);

        /// <summary>Whether it is among <see cref="Store.Reparented"/>.</summary>
        public bool ParentChanged(int row) => IsListed(row) && rows[row].IsReparented;

        /// <summary>
        /// Where the server's latest word puts a child at a tick, as its parent sees it. Null with no parent.
        /// </summary>
        public Vec3? Offset(int row, double tick) =>
            Parent(row) != null ? ToOffset(tracks[row].Motion.At(tick)) : null;

        /// <summary>Where to draw a child, as its parent's drawn pose sees it. Null with no parent.</summary>
        public Vec3? DrawnOffset(int row, double tick)
        {
            if (Parent(row) is not EntityRef parent) return null;
            return FromTrail(row, tick) is Pose trailed
                ? parent.Table.DrawnPose(parent.Row, tick).OffsetOf(trailed.Position)
                : DrawnAsChild(row, tick);
        }

        /// <summary>
        /// <see cref="Position"/>, and the rotation that the facings of the entity and its ancestors come to.
        /// </summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Pose Pose(int row, double tick)
        {
            Vec3 steps = TrackOf(row).Motion.At(tick);
            Quat own = RotationOf(Archetype.Facing is FieldDef field ? columns.ComponentsOf(field.Index, row) : null);
            return Parent(row) is EntityRef parent
                ? parent.Table.Pose(parent.Row, tick).Carry(ToOffset(steps), own)
                : new Pose(ToWorld(steps), own, IsFlat);
        }

        /// <summary><see cref="DrawnPosition"/>, and the rotation to draw there.</summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Pose DrawnPose(int row, double tick) => FromTrail(row, tick) ?? DrawnOnPath(row, tick);

        internal uint NumberOf(int row) => tracks[row].Number;

        /// <summary>For a row that this frame has named. Gives whether its parent counts as changed.</summary>
        internal bool MarkReparented(int row, bool differs) =>
            rows[row].IsReparented = rows[row].IsNew ? IsPositioned && tracks[row].Parent != 0 : differs;

        /// <summary>The drawn pose by its present parent and path, whatever its trail says.</summary>
        internal Pose DrawnOnPath(int row, double tick)
        {
            Quat own = RotationOf(Archetype.Facing is FieldDef field ? DrawnComponents(row, field.Index, tick) : null);
            return Parent(row) is EntityRef parent
                ? parent.Table.DrawnPose(parent.Row, tick).Carry(DrawnAsChild(row, tick), own)
                : new Pose(IsBehind(row) ? Position(row, tick) : DrawnAsRoot(row, tick), own, IsFlat);
        }

        /// <summary>Reads the rest of a parent record, which has given the parent's id + 1.</summary>
        internal void ReadParentRecord(ref Reader reader, int row, uint parent)
        {
            if (IsListed(row) && rows[row].IsNew)
            {
                tracks[row].Parent = parent;
                return;
            }

            bool isTeleport = (reader.U8() & 1) != 0;
            Motion motion = ReadPosition(ref reader);
            store.Recording?.Trails.Keep(store, new EntityRef(this, row), isTeleport, HasSoundAncestors(row));
            ref Track track = ref tracks[row];
            store.Segments += (motion.IsSegment ? 1 : 0) - (track.Motion.IsSegment ? 1 : 0);
            (track.Motion, track.Parent, track.ChangedFrame) = (motion, parent, frame);
            if (IsMoving && store.Recording != null) paths[row].Restart(motion, store.StreamTick);
            if (IsFluid) StampsOf(row)[0] = store.StreamTick;
            MarkUpdated(row, 0, default);
        }

        /// <summary>In the middle of a frame, when nothing else has checked them.</summary>
        private bool HasSoundAncestors(int row)
        {
            uint parent = tracks[row].Parent;
            for (int count = 0; parent != 0; count++)
            {
                if (count == Forest.MaxAncestors) return false;
                if (!store.TryFind(parent - 1, out EntityRef next) || !next.Table.IsPositioned) return false;
                parent = next.Table.tracks[next.Row].Parent;
            }

            return true;
        }

        private Trail? TrailOf(int row) => store.Paths?.Trails.Of(tracks[row].Number);

        /// <summary>A timeline that has yet to apply a parent record has the old parent, but the new path.</summary>
        private bool IsBehind(int row) => TrailOf(row)?.Tick > store.StreamTick;

        private Pose? FromTrail(int row, double tick)
        {
            TrackOf(row);
            if (TrailOf(row) is not Trail trail) return null;
            store.Paths!.NoteDrawn(tick);
            return trail.HasPoses && (tick < trail.Arrival || IsBehind(row)) ? trail.At(tick) : null;
        }

        private Vec3 DrawnAsChild(int row, double tick) => ToOffset(
            IsMoving && store.Paths is Paths recorded && !IsBehind(row)
                ? recorded.Draw(paths[row], tick)
                : tracks[row].Motion.At(tick));

        private Vec3 ToOffset(in Vec3 steps) => store.Realm!.ToOffset(steps, Lattice);

        private Quat RotationOf(Components? facing) => facing is not Components value ? Quat.Identity
            : Archetype.Facing!.Type.Kind == FieldKind.Angle ? Quat.AboutZ(value.X)
            : Quat.Normalized(value);
    }
}

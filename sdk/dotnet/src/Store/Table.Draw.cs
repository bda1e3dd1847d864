using System;

namespace Kenning.Client
{
    // Where entities are, and what to draw.
    public sealed partial class Table
    {
        /// <summary>
        /// Where the server's latest word puts the entity at a tick, in the realm's coordinates even if it has a
        /// parent. The tolerance applies to this.
        /// </summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Vec3 Position(int row, double tick) =>
            TrackOf(row).Parent == 0 ? ToWorld(tracks[row].Motion.At(tick)) : Pose(row, tick).Position;

        /// <summary>
        /// Where to draw the entity at a render tick: on the path that it took, which is kept for a second or the
        /// render delay. Past what the client has heard it goes on for 0.4 s, and then stands. If that guess turns out
        /// wrong, the difference fades. A child is drawn from where its parent is drawn.
        /// </summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Vec3 DrawnPosition(int row, double tick) => TrackOf(row).Parent == 0 && TrailOf(row) == null
            ? DrawnAsRoot(row, tick)
            : DrawnPose(row, tick).Position;

        /// <summary>
        /// The velocity at which the entity is extrapolated, in the realm's units a second. A child's includes its
        /// parent's.
        /// </summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Vec3 Velocity(int row)
        {
            Motion motion = TrackOf(row).Motion;
            double unit = Lattice.Step / AxisMotion.PartsOfAStep * store.Realm!.Quantum * store.Catalog!.TickHz;
            var own = new Vec3(motion.X.Velocity * unit, motion.Y.Velocity * unit, motion.Z.Velocity * unit);
            if (Parent(row) is not EntityRef parent) return own;
            Quat turn = parent.Table.Pose(parent.Row, store.Tick).Rotation;
            return new Pose(parent.Table.Velocity(parent.Row), turn, IsFlat).Place(own);
        }

        /// <summary>
        /// What to draw at a render tick for a float, a quantized float or an angle. A smooth field is between the
        /// values that it had, by the shorter arc. Any other has the value in its column.
        /// </summary>
        /// <exception cref="ArgumentException">
        /// There is no such field, it has another type, or holders are not sent it.
        /// </exception>
        public double DrawnFloat(int row, int field, double tick) =>
            (columns.Holds<float>(field) ? Drawn<float>(row, field, tick) : Drawn<double>(row, field, tick)).X;

        /// <summary>As <see cref="DrawnFloat(int, int, double)"/>, for a 2-vector.</summary>
        public Vec2 DrawnVec2(int row, int field, double tick)
        {
            Components drawn = Drawn<Vec2>(row, field, tick);
            return new Vec2(drawn.X, drawn.Y);
        }

        /// <summary>As <see cref="DrawnFloat(int, int, double)"/>, for a 3-vector.</summary>
        public Vec3 DrawnVec3(int row, int field, double tick) => Drawn<Vec3>(row, field, tick).Vec3;

        /// <summary>As <see cref="DrawnFloat(int, int, double)"/>, for a quaternion.</summary>
        public Quat DrawnQuat(int row, int field, double tick)
        {
            Components drawn = Drawn<Quat>(row, field, tick);
            return new Quat(drawn.X, drawn.Y, drawn.Z, drawn.W);
        }

        /// <summary>The same as <see cref="DrawnFloat(int, int, double)"/>, by the field's name.</summary>
        public double DrawnFloat(int row, string field, double tick) => DrawnFloat(row, IndexOf(field), tick);

        /// <summary>The same as <see cref="DrawnVec2(int, int, double)"/>, by the field's name.</summary>
        public Vec2 DrawnVec2(int row, string field, double tick) => DrawnVec2(row, IndexOf(field), tick);

        /// <summary>The same as <see cref="DrawnVec3(int, int, double)"/>, by the field's name.</summary>
        public Vec3 DrawnVec3(int row, string field, double tick) => DrawnVec3(row, IndexOf(field), tick);

        /// <summary>The same as <see cref="DrawnQuat(int, int, double)"/>, by the field's name.</summary>
        public Quat DrawnQuat(int row, string field, double tick) => DrawnQuat(row, IndexOf(field), tick);

        private Components Drawn<T>(int row, int field, double tick)
        {
            if (!columns.Holds<T>(field)) throw columns.NotOfType(field, typeof(T));
            return DrawnComponents(row, field, tick);
        }

        private Components DrawnComponents(int row, int field, double tick)
        {
            int place = placeAmongSmooth[field];
            return place >= 0 && store.Paths is Paths recorded
                ? recorded.Draw(paths[Checked(row)].Fields[place], tick)
                : columns.ComponentsOf(field, Checked(row));
        }

        private Vec3 DrawnAsRoot(int row, double tick) => IsMoving && store.Paths is Paths recorded
            ? store.Realm!.Confine(ToWorld(recorded.Draw(paths[row], tick)))
            : ToWorld(tracks[row].Motion.At(tick));

        private Vec3 ToWorld(in Vec3 steps) => store.Realm!.ToWorld(steps, Lattice);

        private ref Track TrackOf(int row)
        {
            if (!IsPositioned) throw new InvalidOperationException($"{Archetype} has no position.");
            return ref tracks[Checked(row)];
        }
    }
}

namespace Kenning.Client
{
    /// <summary>Where an entity is and how it is turned, in the realm's coordinates.</summary>
    public readonly struct Pose
    {
        private readonly bool isFlat;

        /// <summary>A pose whose rotation has length 1.</summary>
        public Pose(Vec3 position, Quat rotation) : this(position, rotation, false)
        {
        }

        internal Pose(in Vec3 position, in Quat rotation, bool isFlat) =>
            (Position, Rotation, this.isFlat) = (position, rotation, isFlat);

        /// <summary>Where it is.</summary>
        public Vec3 Position { get; }

        /// <summary>How it is turned. Its length is 1.</summary>
        public Quat Rotation { get; }

        /// <summary>Where a child at this offset is, in the realm's coordinates.</summary>
        public Vec3 Place(Vec3 offset) => Turned(Position, offset, Rotation);

        /// <summary>The reverse of <see cref="Place"/>.</summary>
        public Vec3 OffsetOf(Vec3 point) => Turned(
            default,
            new Vec3(point.X - Position.X, point.Y - Position.Y, point.Z - Position.Z),
            new Quat(-Rotation.X, -Rotation.Y, -Rotation.Z, Rotation.W));

        /// <summary>A direction in its own space, as one in the realm's.</summary>
        public Vec3 Turn(Vec3 direction) => Turned(default, direction, Rotation);

        /// <inheritdoc/>
        public override string ToString() => $"{Position} turned {Rotation}";

        /// <summary>The pose of a child.</summary>
        internal Pose Carry(in Vec3 offset, in Quat own)
        {
            Quat q = Rotation;
            var product = new Quat(
                q.W * own.X + q.X * own.W + q.Y * own.Z - q.Z * own.Y,
                q.W * own.Y - q.X * own.Z + q.Y * own.W + q.Z * own.X,
                q.W * own.Z + q.X * own.Y - q.Y * own.X + q.Z * own.W,
                q.W * own.W - q.X * own.X - q.Y * own.Y - q.Z * own.Z);
            return new Pose(Place(offset), product, isFlat);
        }

        /// <summary>Part of the way to another, on a straight line and the shorter arc.</summary>
        internal Pose Towards(in Pose to, double share)
        {
            Components at = Blend.Line.Between(new Components(Position), new Components(to.Position), share);
            Components turn = Blend.Rotation.Between(new Components(Rotation), new Components(to.Rotation), share);
            return new Pose(at.Vec3, new Quat(turn.X, turn.Y, turn.Z, turn.W), isFlat);
        }

        private Vec3 Turned(in Vec3 from, in Vec3 v, in Quat q)
        {
            var t = new Vec3(2 * (q.Y * v.Z - q.Z * v.Y), 2 * (q.Z * v.X - q.X * v.Z), 2 * (q.X * v.Y - q.Y * v.X));
            return new Vec3(
                from.X + v.X + q.W * t.X + (q.Y * t.Z - q.Z * t.Y),
                from.Y + v.Y + q.W * t.Y + (q.Z * t.X - q.X * t.Z),
                isFlat ? 0 : from.Z + v.Z + q.W * t.Z + (q.X * t.Y - q.Y * t.X));
        }
    }
}

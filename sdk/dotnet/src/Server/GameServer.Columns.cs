using System;
using System.Numerics;
using Kenning.Client;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>
        /// Writes many positions, straight from the game's memory. It makes every write that it can, and throws for
        /// the first that it cannot. It is fastest when the movers come one realm and archetype at a time.
        /// </summary>
        public void SetPositions(Rows rows, ReadOnlySpan<Vec3> points) => WriteColumn(null, rows, points, Column.Vec3);

        /// <summary>The same, in two axes.</summary>
        public void SetPositions(Rows rows, ReadOnlySpan<Vec2> points) => WriteColumn(null, rows, points, Column.Vec2);

        /// <summary>The same, from single precision.</summary>
        public void SetPositions(Rows rows, ReadOnlySpan<Vector3> points) =>
            WriteColumn(null, rows, points, Column.Vec3F32);

        /// <summary>The same, from single precision in two axes.</summary>
        public void SetPositions(Rows rows, ReadOnlySpan<Vector2> points) =>
            WriteColumn(null, rows, points, Column.Vec2F32);

        /// <summary>
        /// Writes one field of many entities in the same way. It is for a bool, a number, a vector, a quaternion, an
        /// enum or a reference.
        /// </summary>
        public void SetMany<T>(Field<T> field, Rows rows, ReadOnlySpan<T> values) where T : unmanaged
        {
            if (field.Shape.Column == Column.None)
            {
                throw new ServerException(ServerError.Argument, $"field \"{field.Name}\" has no column: use Set");
            }

            WriteColumn(Name(field), rows, values, field.Shape.Column);
        }

        /// <summary>The same, from single precision.</summary>
        public void SetMany(Field<double> field, Rows rows, ReadOnlySpan<float> values) =>
            WriteColumn(Name(field), rows, values, Column.F32);

        /// <summary>The same, from single precision.</summary>
        public void SetMany(Field<Vec2> field, Rows rows, ReadOnlySpan<Vector2> values) =>
            WriteColumn(Name(field), rows, values, Column.Vec2F32);

        /// <summary>The same, from single precision.</summary>
        public void SetMany(Field<Vec3> field, Rows rows, ReadOnlySpan<Vector3> values) =>
            WriteColumn(Name(field), rows, values, Column.Vec3F32);

        /// <summary>The same, from single precision.</summary>
        public void SetMany(Field<Quat> field, Rows rows, ReadOnlySpan<Quaternion> values) =>
            WriteColumn(Name(field), rows, values, Column.QuatF32);

        private byte* Name<T>(Field<T> field)
        {
            CheckWorld(field.CatalogHash);
            return arena.Reset().Text(field.Name);
        }

        // With no field, they are positions.
        private void WriteColumn<T>(byte* field, Rows rows, ReadOnlySpan<T> values, Column column) where T : unmanaged
        {
            if (values.Length != rows.Entities.Length)
            {
                throw new ServerException(
                    ServerError.Argument, $"there are {rows.Entities.Length} entities and {values.Length} values");
            }

            fixed (Entity* entities = rows.Entities)
            fixed (int* only = rows.Only)
            fixed (T* first = values)
            {
                var batch = new NativeBatch
                {
                    Size = (nuint)sizeof(NativeBatch),
                    Count = (nuint)values.Length,
                    Entities = entities,
                    Values = first,
                    ValueStride = (nuint)sizeof(T),
                    Column = column,
                    HasRows = Flag(!rows.IsAll),
                    Rows = only,
                    RowCount = (nuint)rows.Only.Length,
                };
                Check(field == null
                    ? kenning_server_set_positions(handle, &batch)
                    : kenning_server_set_many(handle, field, &batch));
            }
        }
    }
}

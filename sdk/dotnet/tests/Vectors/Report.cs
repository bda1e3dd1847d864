using System;
using System.Collections.Generic;
using System.Linq;
using static Kenning.Client.Tests.Spelling;

namespace Kenning.Client.Tests
{
    /// <summary>The output lines that describe a store.</summary>
    internal static class Report
    {
        public static IEnumerable<string> Frame(Store store, bool showsItems = false)
        {
            yield return $"frame {store.FrameTick}" + (store.WasReset ? " reset" : "");
            foreach (Table table in store.Tables.ToArray())
            {
                if (!table.Entered.IsEmpty) yield return $"entered {table.Archetype}{Words(table.Entered.ToArray())}";
                if (!table.Updated.IsEmpty) yield return $"updated {table.Archetype}{Words(table.Updated.ToArray())}";
                if (!table.Left.IsEmpty) yield return $"left {table.Archetype}{Words(table.Left.ToArray())}";
            }

            foreach (string line in showsItems ? ChangedItems(store) : new string[0]) yield return line;
            foreach (GroupChange change in store.Groups.Changes.ToArray().OrderBy(change => change.Set.Index))
            {
                yield return $"group {change.Set} {Lower(change.Kind)} {Key(change.Set, change.Key)}";
            }

            foreach (ReceivedEvent happened in store.Events.ToArray())
            {
                yield return $"event {happened.Info}"
                    + Words(happened.Info.Fields.Select(field => Value(happened.Get<FieldValue>(field.Index))));
            }
        }

        public static IEnumerable<string> Dump(Store store)
        {
            IReadOnlyList<SetDef> sets = store.Catalog?.Sets ?? new SetDef[0];
            yield return $"store tick={store.Tick} complete={Bit(store.Complete)} applied={store.LastApplied} "
                + $"lost={store.EventsLost} repeats={sets.Sum(store.Groups.RepeatedCompletions)}";
            if (store.Realm is Realm realm)
            {
                yield return $"realm {realm.Id} {realm.Kind ?? "-"} {realm.Tag} {realm.Bits} "
                    + $"{Place(store, realm.Min)} {Place(store, realm.Max)} {Real(realm.Cell)}";
            }

            View view = store.View;
            if (store.Tick != 0)
            {
                yield return $"view {view.Profile ?? "-"} {(int)view.Observer} "
                    + $"{Real(view.Radius)} {Real(view.LeaveRadius)} {view.Detail} {view.Cadence}";
            }

            foreach (EntityRef entity in Entities(store))
            {
                (Table table, int row) = (entity.Table, entity.Row);
                string place = Place(store, IsPositioned(entity) ? Unblended(entity, store.Tick) : null);
                IEnumerable<FieldDef> present = table.Archetype.Fields.Where(field =>
                    field.Audience == Audience.Team ? table.HasTeamFields(row) : field.Audience <= Audience.Enter);
                yield return $"entity {entity.Id} {table.Archetype} {table.ReferenceTo(row).Serial} {place}"
                    + Named(present, field => table.TryGet(row, field, out FieldValue value) ? value : default);
                if (!IsPosed(entity)) continue;
                (Pose pose, Vec3 speed) = (table.Pose(row, store.Tick), table.Velocity(row));
                Check.Equal(pose.Position, table.Position(row, store.Tick));
                yield return $"pose {entity.Id} {table.Parent(row)?.Id.ToString() ?? "-"}"
                    + Roughly(pose.Position.X, pose.Position.Y, pose.Position.Z)
                    + Rotation(pose.Rotation) + Roughly(speed.X, speed.Y, speed.Z);
            }

            foreach (OwnedEntity owned in store.Owned.ToArray())
            {
                yield return $"owned {owned.Reference.Serial} {owned.Archetype} {owned.Id?.ToString() ?? "-"} "
                    + Place(store, owned.Position) + Named(OwnerFields(owned), owned.Get<FieldValue>);
                if (owned.Parent == null) continue;
                yield return $"owned-parent {owned.Reference.Serial} {owned.Parent} {Place(store, owned.Offset)}";
            }

            Aggregate aggregate = store.Aggregate;
            if (!aggregate.Tiles.IsEmpty) yield return $"aggregate {Real(aggregate.TileSide)} {aggregate.Axes}";
            foreach (
                Tile tile in aggregate.Tiles.ToArray().OrderBy(tile => (tile.X, tile.Y, tile.Z, tile.Archetype.Index)))
            {
                Check.Equal(tile.Count, aggregate.Count(tile.Archetype, tile.X, tile.Y, tile.Z));
                yield return $"tile {tile.X} {tile.Y} {tile.Z} {tile.Archetype} {tile.Count}";
            }

            Fog fog = store.Fog;
            if (fog.TileSide > 0)
            {
                yield return $"fog {Real(fog.TileSide)} {fog.Size.Columns} {fog.Size.Rows}"
                    + Words(LitTiles(fog).OrderBy(tile => tile).Select(tile => $"{tile.Column},{tile.Row}"));
            }

            foreach (SetDef set in sets)
            {
                long[] keys = store.Groups.Complete(set).ToArray();
                Check.That(keys.All(key => store.Groups.IsComplete(set, key)));
                if (keys.Length > 0) yield return $"complete {set}{Words(keys.Select(key => Key(set, key)))}";
                if (store.Groups.LeftOut(set) > 0) yield return $"left-out {set} {store.Groups.LeftOut(set)}";
            }
        }

        public static IEnumerable<string> Draw(Store store, double tick)
        {
            foreach (EntityRef entity in Entities(store))
            {
                (Table table, int row) = (entity.Table, entity.Row);
                if (IsPositioned(entity))
                {
                    Vec3 at = table.DrawnPosition(row, tick);
                    yield return $"at {entity.Id} {Place(store, Unblended(entity, tick))}{Roughly(at.X, at.Y, at.Z)}";
                    Pose pose = table.DrawnPose(row, tick);
                    Check.Equal(at, pose.Position);
                    if (IsPosed(entity)) yield return $"turned {entity.Id}{Rotation(pose.Rotation)}";
                }

                foreach (FieldDef field in table.Archetype.Fields.Where(field => field.IsSmooth))
                {
                    yield return $"smooth {entity.Id} {field}{Drawn(table, row, field, tick)}";
                }
            }
        }

        public static IEnumerable<string> Declared(Catalog catalog) => new[]
        {
            new[]
            {
                $"world {catalog.TickHz} {catalog.RequestRate} "
                + $"{catalog.RequestDepth} {catalog.GroupLimit}",
            },
            catalog.Archetypes.SelectMany(Declared),
            catalog.Commands.SelectMany(item => item.Fields.Where(field => field.Default != null)
                .Select(field => $"default {item} {field} {Value(field.Default!.Value)}")
                .Prepend($"{(item.IsInput ? "input" : "command")} {item} {Real(item.Rate)}{Fields(item)}")),
            catalog.Events.Select(item => $"event {item} {Bit(item.IsReliable)}{Fields(item)}"),
            catalog.Sets.Select(set =>
                $"set {set} {(int)set.Selector} {Bit(set.IsSigned)} {Bit(set.IsRequestable)}"
                + Words(set.Members.Select(member => $"{member.Archetype}.{member.KeyField}"))),
            catalog.RealmKinds.Select(name => $"kind {name}"),
            catalog.Profiles.Select(name => $"profile {name}"),
        }.SelectMany(lines => lines);

        public static string Lower(Enum value) => value.ToString().ToLowerInvariant();

        private static IEnumerable<string> Declared(ArchetypeDef it)
        {
            yield return $"archetype {it} {(int)it.Position} {Bit(it.IsReferable)} {it.WrittenEvery}{Fields(it)}";
            if (it.Facing != null) yield return $"facing {it} {it.Facing}";
        }

        private static IEnumerable<string> ChangedItems(Store store)
        {
            static IEnumerable<string> Lines(string head, IEnumerable<FieldDef> fields, Func<int, ChangedItems> read) =>
                from field in fields
                let changed = read(field.Index)
                where changed.Count > 0
                let keys = Enumerable.Range(0, changed.Count).Select(index => changed[index])
                select $"{head} {field}{Words(Items(field.Type, keys).Select(item => item.Word))}";
            return Entities(store)
                .SelectMany(it => Lines(
                    $"items {it.Id}", it.Table.Archetype.Fields, field => it.Table.ChangedItems(it.Row, field)))
                .Concat(store.Owned.ToArray().SelectMany(it =>
                    Lines($"owned-items {it.Reference.Serial}", OwnerFields(it), it.ChangedItems)));
        }

        private static IEnumerable<FieldDef> OwnerFields(OwnedEntity owned) =>
            owned.Archetype.Fields.Where(field => field.Audience == Audience.Owner);

        /// <summary>Every entity, by id. It checks on the way that the tables and the indices agree.</summary>
        private static IEnumerable<EntityRef> Entities(Store store)
        {
            var all = new List<EntityRef>();
            foreach (Table table in store.Tables)
            {
                for (int row = 0; row < table.Count; row++)
                {
                    Check.That(store.TryFind(table.Ids[row], out EntityRef entity));
                    Check.Equal((table, row), (entity.Table, entity.Row));
                    Check.Equal(
                        table.Archetype.IsReferable, store.TryResolve(table.ReferenceTo(row), out EntityRef named));
                    Check.That(!table.Archetype.IsReferable || named.Id == entity.Id);
                    all.Add(entity);
                }
            }

            Check.Equal(all.Count, store.Count);
            return all.OrderBy(entity => entity.Id);
        }

        /// <summary>By the texture. It checks on the way that single tiles agree, unless there are many.</summary>
        private static IEnumerable<(int Column, int Row)> LitTiles(Fog fog)
        {
            int columns = fog.Size.Columns;
            var texture = new byte[columns * fog.Size.Rows];
            fog.Fill(texture);
            for (int at = 0; at < texture.Length; at++)
            {
                if (texture[at] == 0 && texture.Length > 4096) continue;
                Check.Equal(fog.IsLit(at % columns, at / columns) ? 255 : 0, texture[at]);
                if (texture[at] != 0) yield return (at % columns, at / columns);
            }
        }

        private static string Drawn(Table table, int row, FieldDef field, double tick)
        {
            switch (field.Type.Kind)
            {
                case FieldKind.Vec2:
                    Vec2 flat = table.DrawnVec2(row, field.Index, tick);
                    return Roughly(flat.X, flat.Y);
                case FieldKind.Vec3:
                    Vec3 vector = table.DrawnVec3(row, field.Index, tick);
                    return Roughly(vector.X, vector.Y, vector.Z);
                case FieldKind.Quat:
                    Quat quat = table.DrawnQuat(row, field.Index, tick);
                    return Roughly(quat.X, quat.Y, quat.Z, quat.W);
                default: return Roughly(table.DrawnFloat(row, field.Index, tick));
            }
        }

        private static bool IsPositioned(EntityRef entity) => entity.Table.Archetype.Position != PositionKind.None;

        private static bool IsPosed(EntityRef entity) =>
            entity.Table.Parent(entity.Row) != null || (IsPositioned(entity) && entity.Table.Archetype.Facing != null);

        private static Vec3 Unblended(EntityRef entity, double tick) =>
            entity.Table.Offset(entity.Row, tick) ?? entity.Table.Position(entity.Row, tick);

        private static string Place(Store store, Vec3? position) =>
            position is Vec3 point ? Point(point, store.Realm!.Axes) : "-";

        private static int Bit(bool flag) => flag ? 1 : 0;

        private static string Words<T>(IEnumerable<T> words) => string.Concat(words.Select(word => $" {word}"));

        private static string Named(IEnumerable<FieldDef> fields, Func<int, FieldValue> read) =>
            Words(fields.Select(field => $"{field}={Value(read(field.Index))}"));

        private static string Fields(RecordDef record) =>
            Words(record.Fields.Select(field =>
                $"{field}:{(int)field.Audience}{(field.IsSmooth ? "s" : "")}:{Type(field.Type)}"));
    }
}

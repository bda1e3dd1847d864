namespace Kenning.Client
{
    /// <summary>Finds entities by id and by serial, and applies the blocks that name them.</summary>
    internal sealed class EntityIndex
    {
        private readonly Map<long, EntityRef> byId = new Map<long, EntityRef>(SeededComparer.Instance);
        private readonly Map<long, uint> idBySerial = new Map<long, uint>(SeededComparer.Instance);
        private readonly int limit;
        private readonly Forest forest;

        public EntityIndex(int limit, Forest forest) => (this.limit, this.forest) = (limit, forest);

        public int Count => byId.Items.Count;

        public bool TryFind(uint id, out EntityRef entity) => byId.Items.TryGetValue(id, out entity);

        public bool TryResolve(long serial, out EntityRef entity)
        {
            entity = default;
            return idBySerial.Items.TryGetValue(serial, out uint id) && TryFind(id, out entity);
        }

        public void ReadEnters(ref Reader reader, Table[] tables)
        {
            while (reader.HasMore)
            {
                uint id = reader.Var32();
                Protocol.Require(id < Protocol.IdLimit, "a network id is too large");
                Protocol.Require(!byId.Items.ContainsKey(id), "an id enters that is already held");
                Protocol.RequireWithin(Count + 1L, limit, "entities (MaxEntities)");
                Table table = tables[reader.Below(tables.Length, "an archetype is not in the catalog")];
                long serial = 0;
                if (table.Archetype.IsReferable)
                {
                    serial = reader.Var53();
                    Protocol.Require(
                        serial != 0 && !idBySerial.Items.ContainsKey(serial),
                        "a serial enters that is 0 or already held");
                    idBySerial.Put(serial, id);
                }

                table.ReadEnter(ref reader, id, serial);
                byId.Put(id, new EntityRef(table, table.Count - 1));
            }
        }

        /// <summary>Reads update records that cover <paramref name="span"/> ticks.</summary>
        public void ReadUpdates(ref Reader reader, uint span, int idWidth)
        {
            Protocol.Require(span > 0, "updates cover no ticks");
            while (reader.HasMore)
            {
                uint id = reader.Id(idWidth);
                Protocol.Require(TryFind(id, out EntityRef entity), "an id is updated that is not held");
                entity.Table.ReadUpdate(ref reader, entity.Row, span);
            }
        }

        public void ReadTeamRecords(ref Reader reader)
        {
            while (reader.HasMore)
            {
                Protocol.Require(
                    TryFind(reader.Var32(), out EntityRef entity), "a team record names an id that is not held");
                entity.Table.ReadTeamRecord(ref reader, entity.Row);
            }
        }

        public void ReadLeaves(ref Reader reader)
        {
            while (reader.HasMore)
            {
                Protocol.Require(
                    byId.Items.Remove(reader.Var32(), out EntityRef place), "an id leaves that is not held");
                idBySerial.Items.Remove(place.Table.ReferenceTo(place.Row).Serial);
                forest.Leave(place.Id);
                place.Table.Remove(place.Row);
                // The last row has moved into this place.
                if (place.Row < place.Table.Count) byId.Put(place.Id, place);
            }
        }

        public void Clear()
        {
            byId.Clear();
            idBySerial.Clear();
        }
    }
}

using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client.Binding
{
    /// <summary>Builds the server's command from the game's values, by the indices of the game's own fields.</summary>
    public sealed class BoundCommand
    {
        private readonly CommandDef declared;
        private readonly Store? store;
        private Catalog? catalog;

        // Null while the server lacks the command. A field that it lacks is null too.
        private CommandBuilder? builder;
        private (FieldDef Field, Bridge Bridge)?[] fields = Array.Empty<(FieldDef, Bridge)?>();

        /// <summary>For one catalog.</summary>
        public BoundCommand(CommandDef declared, Catalog catalog)
        {
            this.declared = declared;
            Bind(catalog ?? throw new ArgumentNullException(nameof(catalog)));
        }

        /// <summary>For whichever catalog a store has at the time.</summary>
        public BoundCommand(CommandDef declared, Store store) =>
            (this.declared, this.store) = (declared, store ?? throw new ArgumentNullException(nameof(store)));

        /// <summary>Whether the server has the command.</summary>
        public bool Exists
        {
            get
            {
                if (store?.Catalog is Catalog current && current != catalog) Bind(current);
                return builder != null;
            }
        }

        /// <summary>Gives the builder, with no values.</summary>
        /// <exception cref="KeyNotFoundException">The server lacks the command.</exception>
        /// <exception cref="InvalidOperationException">No session has opened yet.</exception>
        public CommandBuilder Begin()
        {
            if (Exists) return builder!.Clear();
            throw catalog != null
                ? Declaration.Missing(catalog.Commands, declared.Name, "command")
                : new InvalidOperationException("There are no commands until a session has opened.");
        }

        /// <summary>Gives a field its value, unless the server lacks the field.</summary>
        public void Add<T>(int field, Shape<T> shape, T value)
        {
            if (fields[field] is (FieldDef theirs, Bridge bridge)) shape.Write(bridge, builder!.Field(theirs), value);
        }

        /// <summary>The same, for a list or an array.</summary>
        public void AddList<T>(int field, Shape<T> element, ReadOnlySpan<T> items)
        {
            if (fields[field] is not (FieldDef theirs, Bridge bridge)) return;
            ListShape<T>.Write(bridge, builder!.Field(theirs), element, items);
        }

        /// <summary>The same, for bytes.</summary>
        public void AddBytes(int field, ReadOnlySpan<byte> bytes)
        {
            if (fields[field] is (FieldDef theirs, _)) builder!.Field(theirs).Bytes(bytes);
        }

        private void Bind(Catalog to)
        {
            CommandDef? command = Declaration.Named(to.Commands, declared.Name);
            if (command != null)
            {
                Bridge.Require(declared, command);
                fields = declared.Fields.Select(mine => Declaration.Named(command.Fields, mine.Name) is FieldDef theirs
                    ? (theirs, Bridge.Of(mine.Type, theirs.Type, isSent: true)!)
                    : ((FieldDef, Bridge)?)null).ToArray();
            }

            (catalog, builder) = (to, command == null ? null : new CommandBuilder(command));
        }
    }
}

namespace Kenning.Server.Binding
{
    /// <summary>How a C# type stands for a type of field. Only generated code needs it.</summary>
    public abstract class Shape<T>
    {
        private protected Shape()
        {
        }

        /// <summary>The column that a span of them is, as it lies.</summary>
        internal virtual Column Column => Column.None;

        internal abstract NativeValue Write(Arena arena, T value);

        /// <summary>For a value of the type that it was generated from, which the catalog's hash ensures.</summary>
        internal abstract T Read(in NativeValue value);
    }

    /// <summary>Finds a member of a struct.</summary>
    public delegate ref TMember Accessor<TWhole, TMember>(ref TWhole whole);

    /// <summary>A named member of a struct. Only generated code needs it.</summary>
    public abstract class MemberShape<TWhole>
    {
        private protected MemberShape(string name) => Name = name;

        internal string Name { get; }

        internal abstract NativeValue Write(Arena arena, ref TWhole whole);

        internal abstract void Read(in NativeValue value, ref TWhole whole);
    }

    /// <summary>An archetype, an event or a command. Only generated code needs it.</summary>
    public sealed class Declaration<T> where T : struct
    {
        /// <summary>The one at <paramref name="index"/> of its kind, in the catalog that has this hash.</summary>
        public Declaration(ulong catalogHash, int index, string name, Shape<T> fields) =>
            (CatalogHash, Index, Name, Fields) = (catalogHash, index, name, fields);

        internal ulong CatalogHash { get; }

        internal int Index { get; }

        internal string Name { get; }

        internal Shape<T> Fields { get; }
    }
}

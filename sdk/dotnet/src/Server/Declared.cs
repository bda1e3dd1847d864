using Kenning.Server.Binding;

namespace Kenning.Server
{
    /// <summary>A struct that <c>kenning codegen</c> made for an archetype.</summary>
    public interface IArchetype<T> where T : struct
    {
        /// <summary>What it stands for.</summary>
        Declaration<T> Declaration { get; }
    }

    /// <summary>A struct that <c>kenning codegen</c> made for an event.</summary>
    public interface IEvent<T> where T : struct
    {
        /// <summary>What it stands for.</summary>
        Declaration<T> Declaration { get; }
    }

    /// <summary>A struct that <c>kenning codegen</c> made for a command or an input.</summary>
    public interface ICommand<T> where T : struct
    {
        /// <summary>What it stands for.</summary>
        Declaration<T> Declaration { get; }
    }

    /// <summary>One field of an archetype, such as the generated <c>WolfEntity.HealthField</c>.</summary>
    public sealed class Field<T>
    {
        /// <summary>Only generated code needs this.</summary>
        public Field(ulong catalogHash, string archetype, string name, Shape<T> shape) =>
            (CatalogHash, Archetype, Name, Shape) = (catalogHash, archetype, name, shape);

        /// <summary>The name of its archetype.</summary>
        public string Archetype { get; }

        /// <summary>Its name.</summary>
        public string Name { get; }

        internal ulong CatalogHash { get; }

        internal Shape<T> Shape { get; }
    }
}

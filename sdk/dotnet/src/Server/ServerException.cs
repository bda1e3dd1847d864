using System;

namespace Kenning.Server
{
    /// <summary>Why a call failed. These are the C library's numbers.</summary>
    public enum ServerError
    {
        /// <summary>An argument is not allowed.</summary>
        Argument = 2,

        /// <summary>A row is past the end.</summary>
        Index = 3,

        /// <summary>Nothing has that name.</summary>
        NotFound = 4,

        /// <summary>The entity has no such thing.</summary>
        Absent = 5,

        /// <summary>A value or a position does not fit.</summary>
        Value = 6,

        /// <summary>The call does not suit how the server gets its links.</summary>
        State = 7,

        /// <summary>The system gave no thread, or would not let the server listen on an address.</summary>
        System = 11,

        /// <summary>A fault in Kenning. Every later call fails likewise, so dispose of the server.</summary>
        Internal = 12,

        /// <summary>The server, or what a handle names, has gone.</summary>
        Stale = 13,

        /// <summary>A limit has been reached.</summary>
        Limit = 14,

        /// <summary>A world or a realm is declared wrongly, or generated types are for another world.</summary>
        Declaration = 15,
    }

    /// <summary>A call on a <see cref="GameServer"/> failed. Unless it was a batch, it changed nothing.</summary>
    public sealed class ServerException : Exception
    {
        internal ServerException(ServerError error, string message) : base(message) => Error = error;

        /// <summary>Why.</summary>
        public ServerError Error { get; }
    }
}

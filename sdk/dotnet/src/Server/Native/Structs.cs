using System.Runtime.InteropServices;
using Kenning.Client;

namespace Kenning.Server
{
    // The structs of kenning.h, member for member. Those that a game sees are with their own subjects.

    internal enum ValueKind : uint
    {
        Bool = 1, Unsigned, Signed, Reals, Enum, String, Bytes, List, Reference, Box, Ball, Struct, Map, None,
    }

    internal enum Column : uint
    {
        None, Bool, U8, U16, U32, U64, I8, I16, I32, I64, Real, Vec2, Vec3, Quat,
        F32, Vec2F32, Vec3F32, QuatF32, Enum, Entity,
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeValue
    {
        public ValueKind Kind;
        public int Count;
        public ulong Number;
        public long SignedNumber;
        public double A, B, C, D, E, F;
        public byte* Bytes;
        public NativeValue* Items;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeBatch
    {
        public nuint Size, Count;
        public Entity* Entities;
        public nuint EntityStride;
        public void* Values;
        public nuint ValueStride;
        public Column Column;
        public byte HasRows;
        public int* Rows;
        public nuint RowCount;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeRoute
    {
        public nuint Size;
        public uint Kind, Mask;
        public Session Session;
        public RealmId Realm;
        public Entity Entity;
        public Vec3 Point;
        public byte* Set;
        public ulong Key;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeEvent
    {
        public nuint Size;
        public ServerEventKind Kind;
        public int Index;
        public Session Session;
        public ulong Ticket;
        public RealmId Realm;
        public byte* Name, Token;
        public nuint TokenLength;
        public byte* Address;
        public ulong Key;
        public long Sequence, AppliedTick;
        public double DrawnTick;
        public Ending Ending;
        public CloseReason CloseReason;
        public NativeValue Fields;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeInput
    {
        public nuint Size;
        public Session Session;
        public RealmId Realm;
        public byte* Name;
        public int Index;
        public uint Repeats;
        public long Number;
        public double DrawnTick;
        public NativeValue Fields;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeListenOptions
    {
        public nuint Size;
        public byte* CertificateFile, KeyFile;
        public byte** AllowedOrigins;
        public nuint AllowedOriginCount;
        public byte** TrustedProxies;
        public nuint TrustedProxyCount;
        public byte* ForwardedHeader;
        public uint Threads, MaxConnections;
        public byte ProxyProtocol;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct NativePose
    {
        public Vec3 Position;
        public Quat Rotation;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeOutgoing
    {
        public Link Link;
        public byte* Bytes;
        public nuint Length;
        public byte IsDatagram, IsLast;
    }
}

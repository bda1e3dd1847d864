using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;

namespace Kenning.Client.Tests
{
    /// <summary>The protocol's encodings, written from its page with none of the SDK's code.</summary>
    internal static class Wire
    {
        /// <summary>An int is one byte; other numbers have their own width; a string has its length in front.</summary>
        public static byte[] Join(params object[] parts) => parts.SelectMany(part => part switch
        {
            int small => new[] { checked((byte)small) },
            ushort value => BitConverter.GetBytes(value),
            ulong value => BitConverter.GetBytes(value),
            float value => BitConverter.GetBytes(value),
            double value => BitConverter.GetBytes(value),
            string text => Sized(Encoding.UTF8.GetBytes(text)),
            IEnumerable<byte[]> many => many.SelectMany(bytes => bytes),
            _ => (byte[])part,
        }).ToArray();

        public static byte[] Var(long value) =>
            (ulong)value < 128 ? Join((int)value) : Join((int)(value & 127 | 128), Var((long)((ulong)value >> 7)));

        public static byte[] Zig(long value) => Var(value < 0 ? -2 * value - 1 : 2 * value);

        /// <summary>Numbers of these widths, packed from the lowest bit up and padded.</summary>
        public static byte[] Bits(params (long Value, int Width)[] numbers) => numbers
            .SelectMany(number => Enumerable.Range(0, number.Width).Select(bit => number.Value >> bit & 1))
            .Select((bit, at) => (Byte: at / 8, Value: bit << at % 8))
            .GroupBy(bit => bit.Byte, (_, bits) => (byte)bits.Sum(bit => bit.Value))
            .ToArray();

        /// <summary>A length and the parts: a message, or <c>bytes</c>.</summary>
        public static byte[] Sized(params object[] parts)
        {
            byte[] body = Join(parts);
            return Join(Var(body.Length), body);
        }

        /// <summary>A block, a catalog section or a type.</summary>
        public static byte[] Tagged(int tag, params object[] parts) => Join(Var(tag), Sized(parts));

        public static string Hex(params object[] parts) =>
            BitConverter.ToString(Join(parts)).Replace("-", "").ToLowerInvariant();

        public static byte[] Unhex(string hex) =>
            Enumerable.Range(0, hex.Length / 2).Select(at => Convert.ToByte(hex.Substring(2 * at, 2), 16)).ToArray();

        /// <summary>The body of the next message, or null at the end.</summary>
        public static byte[]? ReadBody(Func<int> nextByte)
        {
            int length = 0;
            for (int shift = 0, next = 128; next >= 128; shift += 7)
            {
                if ((next = nextByte()) < 0) return null;
                length |= (next & 127) << shift;
            }

            return Enumerable.Range(0, length).Select(_ => checked((byte)nextByte())).ToArray();
        }

        public static IEnumerable<byte[]> Bodies(byte[] messages)
        {
            var stream = new MemoryStream(messages);
            while (ReadBody(stream.ReadByte) is byte[] body) yield return body;
        }
    }
}

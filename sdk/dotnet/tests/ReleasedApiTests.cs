using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;

namespace Kenning.Client.Tests
{
    /// <summary>Lists the public API, a member on each line, and compares it with each release's listing.</summary>
    internal static class ReleasedApiTests
    {
        private const string Listing = "api/dotnet.txt";
        private const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance
            | BindingFlags.Static | BindingFlags.DeclaredOnly;

        public static void EveryReleasedMemberIsKept()
        {
            var today = new SortedSet<string>(
                typeof(Store).Assembly.GetExportedTypes().SelectMany(Lines), StringComparer.Ordinal);
            if (Environment.GetEnvironmentVariable("KENNING_FREEZE") is string freezing)
            {
                File.WriteAllText(Path.Combine(freezing, Listing), string.Concat(today.Select(line => line + "\n")));
            }

            foreach (string path in Repository.Releases().Select(release => Path.Combine(release, Listing)))
            {
                string[] lost = File.ReadLines(path).Except(today).ToArray();
                Check.That(lost.Length == 0, $"removed or changed since {path}:\n{string.Join("\n", lost)}");
            }
        }

        private static IEnumerable<string> Lines(Type type)
        {
            string kind = type.IsEnum ? $"enum : {Name(Enum.GetUnderlyingType(type))}"
                : type.IsValueType ? "struct"
                : type.IsInterface ? "interface"
                : (type.IsAbstract ? "abstract " : "") + (type.IsSealed ? "sealed " : "") + "class";
            // One more of these would break whoever implements it.
            string[] required = type.GetMethods(Declared).Where(method => method.IsAbstract && IsVisible(method))
                .Select(method => method.Name).OrderBy(name => name, StringComparer.Ordinal).ToArray();
            yield return $"{type.FullName} {kind}" + (required.Any() ? $" {{ {string.Join(", ", required)} }}" : "");

            IEnumerable<Type> supertypes = type.IsEnum ? Type.EmptyTypes : type.GetInterfaces().Append(type.BaseType!);
            foreach (Type supertype in supertypes.Where(it => it != null && it.IsVisible && it != typeof(object)))
            {
                yield return $"{Name(type)} : {Name(supertype)}";
            }

            foreach (FieldInfo field in type.GetFields().Where(field => !field.IsSpecialName))
            {
                string value = field.IsLiteral ? $" = {field.GetRawConstantValue()}" : "";
                yield return $"{Name(type)}.{field.Name}: {Name(field.FieldType)}{value}";
            }

            // Properties and events are listed by their accessors.
            foreach (MethodBase method in type.GetMembers(Declared).OfType<MethodBase>().Where(IsVisible))
            {
                string parameters = string.Join(", ", method.GetParameters().Select(Parameter));
                string generics = method.IsGenericMethod ? Arguments(method.GetGenericArguments()) : "";
                string result = method is MethodInfo it ? $": {Name(it.ReturnType)}" : "";
                yield return $"{Name(type)}.{method.Name}{generics}({parameters}){result}"
                    + (method.IsStatic ? " static" : "") + (method.IsPublic ? "" : " protected");
            }
        }

        private static bool IsVisible(MethodBase method) =>
            method.IsPublic || method.IsFamily || method.IsFamilyOrAssembly;

        // Callers can pass it by name, and compile its default in.
        private static string Parameter(ParameterInfo parameter) =>
            $"{(parameter.IsOut ? "out " : "")}{Name(parameter.ParameterType)} {parameter.Name}"
            + (parameter.IsOptional ? $" = {parameter.RawDefaultValue ?? "default"}" : "");

        private static string Name(Type type) =>
            type.IsGenericType ? type.Name.Split('`')[0] + Arguments(type.GetGenericArguments()) : type.Name;

        private static string Arguments(Type[] types) => $"<{string.Join(", ", types.Select(Name))}>";
    }
}

// MQL5's types in C++. They are stricter than MQL5's where a slip would otherwise pass unseen.
#pragma once
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#undef SEEK_END

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

// A critical error: the terminal would stop the program.
[[noreturn]] void stop_program(const char *why);

// Holds UTF-8 where MQL5 holds UTF-16. Numbers do not convert to it.
struct string {
  std::string text;
  bool null = false;  // never set, or an empty input: not equal to ""
  string();
  explicit string(const char *from);
  explicit string(const std::string &from);
  string &operator+=(const string &more);
};
string operator+(const string &left, const string &right);
bool operator==(const string &left, const string &right);
bool operator!=(const string &left, const string &right);

struct datetime {
  long seconds;
  datetime() = default;
  explicit datetime(long from) : seconds(from) {}
  explicit operator long() const { return seconds; }
  bool operator<=(datetime other) const { return seconds <= other.seconds; }
};

template <class T> struct Array {
  T *items = nullptr;
  int size = 0, capacity = 0;
  bool series = false;
  Array() = default;
  explicit Array(int count) { resize(count); }
  Array(const Array &) = delete;
  Array(Array &&other) { *this = std::move(other); }
  void operator=(const Array &) = delete;
  Array &operator=(Array &&other) {  // for an array within a structure
    std::swap(items, other.items), std::swap(size, other.size), std::swap(capacity, other.capacity);
    return *this;
  }
  ~Array() { delete[] items; }
  T &at(long index) const {
    if (index < 0 || index >= size) stop_program("array out of range");
    return items[series ? size - 1 - index : index];
  }
  T &operator[](long index) { return at(index); }
  const T &operator[](long index) const { return at(index); }
  void resize(int count) {
    if (count > capacity) {
      capacity = count > 2 * capacity ? count : 2 * capacity;
      T *larger = new T[capacity];
      // MQL5 does not clear new elements.
      if constexpr (std::is_trivially_copyable_v<T>) std::memset((void *)larger, 0x5a, sizeof(T) * capacity);
      for (int index = 0; index < size; index++) larger[index] = std::move(items[index]);
      delete[] items;
      items = larger;
    }
    size = count;
  }
};

namespace host {
struct Tensor {
  const void *data;
  long count, item_bytes;
};
double number(const std::string &name);
bool has(const std::string &name);
string text(const std::string &name);
const std::string &bytes(const std::string &name);
void say(const char *channel, const string &line);
bool onnx_run(long handle, ulong flags, const Tensor *tensors, int count);
bool save(const string &name, const void *data, long size, int flags);
const std::string *load(const string &name, int flags);
int guarded(int (*handler)(int), int argument);

template <class T> Tensor tensor(const Array<T> &array) {
  static_assert(std::is_floating_point_v<T>);
  return {array.items, array.size, sizeof(T)};
}
template <class T> void fill(Array<T> &array, const std::string &from) {
  static_assert(std::is_trivially_copyable_v<T>, "only simple structures go into files");
  array.resize((int)(from.size() / sizeof(T)));
  if (array.size) std::memcpy((void *)array.items, from.data(), sizeof(T) * array.size);
}
template <class T> T value(const char *name) {
  if constexpr (std::is_same_v<T, string>) return text(name);
  else if constexpr (std::is_enum_v<T>) return (T)(int)number(name);
  else return (T)number(name);
}
template <class T> Array<T> elements(const std::string &name) {
  Array<T> array((int)number(name + " count"));
  for (int index = 0; index < array.size; index++) array[index] = value<T>((name + " " + std::to_string(index)).c_str());
  return array;
}
template <class T> T input(const char *name, const T &fallback) {
  T given = has(name) ? value<T>(name) : fallback;
  if constexpr (std::is_same_v<T, string>) given.null = given.text.empty();
  return given;
}

const std::string &constant_name(const char *enumeration, int value);
bool enroll(const char *enumeration, const char *members);
}  // namespace host

// Members are numbered in order, so a program that relies on a constant's number fails here.
#ifdef TERMINAL
#define ENROLL(Type, members) inline const bool Type##_enrolled = host::enroll(#Type, members);
#else
#define ENROLL(Type, members)
#endif
#define ENUM(Type, ...)      \
  enum Type { __VA_ARGS__ }; \
  ENROLL(Type, #__VA_ARGS__) \
  inline string EnumToString(Type value) { return string(host::constant_name(#Type, value)); }

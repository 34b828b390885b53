// The terminal's side of MQL5 that has nothing to do with trading: settings, text, time, files and ONNX.
#pragma once

namespace host {
struct Stop {
  std::string why;
};
struct OpenFile {
  std::string path;
  size_t position;
};
struct Library {
  std::unordered_map<std::string, double> numbers;
  std::unordered_map<std::string, std::string> texts;  // settings, channels, and files under their paths
  std::unordered_map<int, OpenFile> files;
  std::vector<long> notified;
  int last_file = 0, error = 0;
} library;

// Python answers these with onnxruntime. Each returns 0 or an MQL5 error code; create returns a handle.
long (*onnx_create)(const uchar *, long);
int (*onnx_shape)(long, bool, long, const ulong *, int);
int (*onnx_execute)(long, bool, const Tensor *, int);

auto &enumerations() {
  static std::unordered_map<std::string, std::vector<std::string>> names;
  return names;
}
auto &constants() {
  static std::unordered_map<std::string, int> values;
  return values;
}
std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> parts(1);
  for (char letter : text) letter == separator ? (void)parts.emplace_back() : parts.back().push_back(letter);
  return parts;
}
bool enroll(const char *enumeration, const char *members) {
  auto &names = enumerations()[enumeration];
  for (const auto &member : split(members, ',')) {
    names.push_back(member.substr(member[0] == ' '));
    constants()[names.back()] = (int)names.size() - 1;
  }
  return true;
}
const std::string &constant_name(const char *enumeration, int value) {
  const auto &names = enumerations()[enumeration];
  if ((size_t)value >= names.size()) stop_program("no such constant");
  return names[value];
}

bool has(const std::string &name) { return library.numbers.count(name) || library.texts.count(name); }
double number(const std::string &name) {
  auto found = library.numbers.find(name);
  if (found == library.numbers.end()) throw Stop{"the harness has no number " + name};
  return found->second;
}
const std::string &bytes(const std::string &name) {
  auto found = library.texts.find(name);
  if (found == library.texts.end()) throw Stop{"the harness has no text " + name};
  return found->second;
}
string text(const std::string &name) { return string(bytes(name)); }
void say(const char *channel, const string &line) {
  std::string &said = library.texts[channel];
  said = std::string(channel) == "chart" ? line.text : std::move(said) + line.text + "\n";
}
int guarded(int (*handler)(int), int argument) {
  try {
    return handler(argument);
  } catch (const Stop &stop) {
    library.texts["fault"] = stop.why;
    return -1;
  }
}
bool succeeds(int error) {
  if (error) library.error = error;
  return !error;
}
bool onnx_run(long handle, ulong flags, const Tensor *tensors, int count) {
  return succeeds(onnx_execute(handle, flags & ONNX_NO_CONVERSION, tensors, count));
}

std::string path(const string &name, int flags) { return (flags & FILE_COMMON ? "Common\\" : "Files\\") + name.text; }
bool busy(const std::string &file) {
  for (const auto &open : library.files)
    if (open.second.path == file) return true;
  return has("busy") && file.find(bytes("busy")) != std::string::npos;
}
bool writable(const std::string &file) { return !busy(file) && file.find_first_of("/:*?\"<>|") == std::string::npos; }
bool save(const string &name, const void *data, long size, int flags) {
  if (!writable(path(name, flags)) || number("disk_full")) return false;
  library.texts[path(name, flags)].assign((const char *)data, size);
  return true;
}
const std::string *load(const string &name, int flags) {
  return has(path(name, flags)) ? &bytes(path(name, flags)) : nullptr;
}
OpenFile &open_file(int handle) {
  if (!library.files.count(handle)) stop_program("no such file handle");
  return library.files[handle];
}
template <class... T> string format(const char *pattern, T... values) {
  char buffer[400];
  snprintf(buffer, sizeof buffer, pattern, values...);
  return string(buffer);
}
tm calendar(datetime time) {
  tm parts;
  gmtime_r(&time.seconds, &parts);
  return parts;
}
}  // namespace host

void stop_program(const char *why) { throw host::Stop{why}; }
// The compiler calls this on a division by zero, which stops an MQL5 program even with doubles.
extern "C" void __ubsan_handle_divrem_overflow(void *, void *, void *) { host::library.texts["fault"] = "zero divide"; }

string::string() : null(true) {}
string::string(const char *from) : text(from) {}
string::string(const std::string &from) : text(from) {}
string &string::operator+=(const string &more) { return text += more.text, null = false, *this; }
string operator+(const string &left, const string &right) { return string(left.text + right.text); }
bool operator==(const string &left, const string &right) { return left.text == right.text && left.null == right.null; }
bool operator!=(const string &left, const string &right) { return !(left == right); }

double MathAbs(double value) { return fabs(value); }
double MathCeil(double value) { return ceil(value); }
double MathFloor(double value) { return floor(value); }
double MathRound(double value) { return round(value); }
double MathMax(double one, double other) { return one > other ? one : other; }
double MathMin(double one, double other) { return one < other ? one : other; }
double MathPow(double base, double exponent) { return pow(base, exponent); }
bool MathIsValidNumber(double value) { return std::isfinite(value); }
double NormalizeDouble(double value, int digits) { return round(value * pow(10, digits)) / pow(10, digits); }

string DoubleToString(double value, int digits) { return host::format("%.*f", digits, value); }
string IntegerToString(long number, int length, ushort fill) {
  std::string digits = std::to_string(number);
  return string(std::string(std::max(0, length - (int)digits.size()), (char)fill) + digits);
}
string TimeToString(datetime value, int mode) {
  tm parts = host::calendar(value);
  char buffer[40];
  strftime(buffer, sizeof buffer, mode == TIME_DATE ? "%Y.%m.%d" : mode == TIME_SECONDS ? "%T" : "%Y.%m.%d %T", &parts);
  return string(buffer);
}
int StringLen(string text) { return (int)text.text.size(); }
int StringFind(string text, string match, int start) { return (int)text.text.find(match.text, start); }
string StringSubstr(string text, int start, int length) {
  return start > StringLen(text) ? string("") : string(text.text.substr(start, length));
}
ushort StringGetCharacter(string text, int position) {
  return position < 0 || position >= StringLen(text) ? 0 : (uchar)text.text[position];
}
int StringReplace(string &text, const string find, const string replacement) {
  int count = 0;
  for (size_t at = 0; (at = text.text.find(find.text, at)) != std::string::npos; at += replacement.text.size(), count++)
    text.text.replace(at, find.text.size(), replacement.text);
  return count;
}
int StringSplit(const string text, const ushort separator, Array<string> &parts) {
  auto pieces = host::split(text.text, (char)separator);
  parts.resize(text.text.empty() ? 0 : (int)pieces.size());
  for (int index = 0; index < parts.size; index++) parts[index] = string(pieces[index]);
  return parts.size;
}
bool StringToLower(string &text) {
  for (char &letter : text.text) letter = (char)tolower(letter);
  return true;
}
int StringTrimLeft(string &text) {
  int before = StringLen(text);
  return before - (int)text.text.erase(0, text.text.find_first_not_of(" \t\r\n")).size();
}
int StringTrimRight(string &text) {
  int before = StringLen(text);
  return before - (int)text.text.erase(text.text.find_last_not_of(" \t\r\n") + 1).size();
}

bool TimeToStruct(datetime time, MqlDateTime &date) {
  tm parts = host::calendar(time);
  date = {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
  return true;
}
datetime StructToTime(MqlDateTime &date) {
  tm parts = {};
  parts.tm_year = date.year - 1900, parts.tm_mon = date.mon - 1, parts.tm_mday = date.day;
  return datetime(timegm(&parts));
}
int PeriodSeconds(ENUM_TIMEFRAMES period) {
  static const int minutes[] = {0, 1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440, 10080};
  if ((size_t)period >= std::size(minutes)) return 0;
  return 60 * minutes[period == PERIOD_CURRENT ? _Period : period];
}

int GetLastError() { return host::library.error; }
void ResetLastError() { host::library.error = 0; }
bool IsStopped() { return false; }
void Sleep(int milliseconds) { host::library.numbers["withheld_bars"] = floor(host::number("withheld_bars") / 2); }
void ExpertRemove() { host::library.texts["removed"] = "yes"; }
bool EventSetTimer(int seconds) { return host::library.numbers["timer"] = seconds, true; }
void EventKillTimer() { host::library.numbers.erase("timer"); }
// The terminal only queues the change; `Terminal` carries it out once the handler has returned.
bool ChartSetSymbolPeriod(long, string name, ENUM_TIMEFRAMES) { return host::library.texts["asked_symbol"] = name.text, true; }
bool SendNotification(string text) {
  auto &sent = host::library.notified;
  sent.push_back(TimeCurrent().seconds);
  auto since = [&](long seconds) { return std::count_if(sent.begin(), sent.end(), [&](long at) { return at > sent.back() - seconds; }); };
  if (since(1) > 2 || since(60) > 10 || StringLen(text) > 255) stop_program("notifications are too many or too long");
  return host::say("notifications", text), true;
}
int MQLInfoInteger(int property) { return (int)host::number(EnumToString((ENUM_MQL_INFO_INTEGER)property).text); }
int TerminalInfoInteger(int property) { return (int)host::number(EnumToString((ENUM_TERMINAL_INFO_INTEGER)property).text); }
string TerminalInfoString(int property) { return host::text(EnumToString((ENUM_TERMINAL_INFO_STRING)property).text); }

datetime GlobalVariableSet(string name, double value) {
  if (StringLen(name) > 63) return datetime(0);
  return host::library.numbers["global " + name.text] = value, TimeCurrent();
}
double GlobalVariableGet(string name) { return host::has("global " + name.text) ? host::number("global " + name.text) : 0; }

int FileOpen(string name, int flags, short, uint codepage) {
  if ((flags & FILE_TXT) && (!(flags & FILE_ANSI) || codepage != CP_UTF8)) stop_program("a text file is not in UTF-8");
  std::string path = host::path(name, flags);
  if (host::library.files.size() >= 64) stop_program("too many files are open");
  if (!host::writable(path) || (!(flags & FILE_WRITE) && !host::has(path))) return INVALID_HANDLE;
  std::string &content = host::library.texts[path];
  if (!(flags & FILE_READ)) content.clear();
  host::library.files[++host::library.last_file] = {path, 0};
  return host::library.last_file;
}
void FileClose(int file) { host::open_file(file), host::library.files.erase(file); }
ulong FileSize(int file) { return host::bytes(host::open_file(file).path).size(); }
bool FileSeek(int file, long offset, ENUM_FILE_POSITION) { return host::open_file(file).position = FileSize(file) + offset, true; }
uint FileWriteString(int file, const string text, int) {
  auto &open = host::open_file(file);
  if (host::number("disk_full")) return 0;
  host::library.texts[open.path].replace(open.position, text.text.size(), text.text);
  open.position += text.text.size();
  return (uint)text.text.size();
}
bool FileIsExist(const string name, int common) { return host::has(host::path(name, common)); }
bool FileDelete(const string name, int common) {
  return !host::busy(host::path(name, common)) && host::library.texts.erase(host::path(name, common));
}
bool FileMove(const string source, int common, const string destination, int flags) {
  if (!FileIsExist(source, common) || host::busy(host::path(source, common)) ||
      !host::writable(host::path(destination, flags)) || (FileIsExist(destination, flags) && !(flags & FILE_REWRITE)))
    return false;
  host::library.texts[host::path(destination, flags)] = host::bytes(host::path(source, common));
  return FileDelete(source, common);
}

long OnnxCreateFromBuffer(const Array<uchar> &buffer, ulong) {
  long handle = host::onnx_create(buffer.items, buffer.size);
  host::succeeds(handle == INVALID_HANDLE ? 5800 : 0);
  return handle;
}
bool OnnxSetInputShape(long handle, long index, const Array<ulong> &shape) {
  return host::succeeds(host::onnx_shape(handle, false, index, shape.items, shape.size));
}
bool OnnxSetOutputShape(long handle, long index, const Array<ulong> &shape) {
  return host::succeeds(host::onnx_shape(handle, true, index, shape.items, shape.size));
}
bool OnnxRelease(long) { return true; }

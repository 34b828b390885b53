// The allowlist: every name of the MQL5 library that our programs may use, with its signature.
// tests/mql5/test_reference.py checks each against the official reference.
#pragma once
#include "language.hpp"

ENUM(ENUM_TIMEFRAMES, PERIOD_CURRENT, PERIOD_M1, PERIOD_M2, PERIOD_M3, PERIOD_M4, PERIOD_M5, PERIOD_M6, PERIOD_M10,
     PERIOD_M12, PERIOD_M15, PERIOD_M20, PERIOD_M30, PERIOD_H1, PERIOD_H2, PERIOD_H3, PERIOD_H4, PERIOD_H6, PERIOD_H8,
     PERIOD_H12, PERIOD_D1, PERIOD_W1)
ENUM(ENUM_DAY_OF_WEEK, SUNDAY, MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY)
ENUM(ENUM_INIT_RETCODE, INIT_SUCCEEDED, INIT_FAILED)
ENUM(ENUM_MQL_INFO_INTEGER, MQL_TESTER, MQL_OPTIMIZATION, MQL_VISUAL_MODE, MQL_TRADE_ALLOWED)
ENUM(ENUM_TERMINAL_INFO_INTEGER, TERMINAL_CONNECTED, TERMINAL_TRADE_ALLOWED, TERMINAL_MAXBARS,
     TERMINAL_NOTIFICATIONS_ENABLED)
ENUM(ENUM_TERMINAL_INFO_STRING, TERMINAL_DATA_PATH)
ENUM(ENUM_SERIES_INFO_INTEGER, SERIES_SYNCHRONIZED)
ENUM(ENUM_FILE_POSITION, SEEK_END)

ENUM(ENUM_ACCOUNT_INFO_INTEGER, ACCOUNT_LOGIN, ACCOUNT_TRADE_MODE, ACCOUNT_LEVERAGE, ACCOUNT_MARGIN_MODE,
     ACCOUNT_MARGIN_SO_MODE, ACCOUNT_CURRENCY_DIGITS)
ENUM(ENUM_ACCOUNT_INFO_DOUBLE, ACCOUNT_BALANCE, ACCOUNT_CREDIT, ACCOUNT_PROFIT, ACCOUNT_EQUITY, ACCOUNT_MARGIN, ACCOUNT_MARGIN_SO_SO)
ENUM(ENUM_ACCOUNT_INFO_STRING, ACCOUNT_SERVER, ACCOUNT_CURRENCY)
ENUM(ENUM_ACCOUNT_TRADE_MODE, ACCOUNT_TRADE_MODE_DEMO, ACCOUNT_TRADE_MODE_REAL)
ENUM(ENUM_ACCOUNT_MARGIN_MODE, ACCOUNT_MARGIN_MODE_RETAIL_NETTING, ACCOUNT_MARGIN_MODE_RETAIL_HEDGING)
ENUM(ENUM_ACCOUNT_STOPOUT_MODE, ACCOUNT_STOPOUT_MODE_PERCENT, ACCOUNT_STOPOUT_MODE_MONEY)

ENUM(ENUM_SYMBOL_INFO_INTEGER, SYMBOL_TRADE_CALC_MODE, SYMBOL_TRADE_STOPS_LEVEL, SYMBOL_TRADE_EXEMODE,
     SYMBOL_FILLING_MODE, SYMBOL_SWAP_MODE, SYMBOL_SWAP_ROLLOVER3DAYS, SYMBOL_MARGIN_HEDGED_USE_LEG, SYMBOL_DIGITS)
ENUM(ENUM_SYMBOL_INFO_DOUBLE, SYMBOL_TRADE_CONTRACT_SIZE, SYMBOL_TRADE_TICK_SIZE, SYMBOL_TRADE_TICK_VALUE,
     SYMBOL_VOLUME_MIN, SYMBOL_VOLUME_MAX, SYMBOL_VOLUME_STEP, SYMBOL_SWAP_LONG, SYMBOL_SWAP_SHORT,
     SYMBOL_SWAP_SATURDAY, SYMBOL_SWAP_SUNDAY, SYMBOL_MARGIN_INITIAL, SYMBOL_MARGIN_HEDGED, SYMBOL_POINT)
ENUM(ENUM_SYMBOL_INFO_STRING, SYMBOL_CURRENCY_BASE, SYMBOL_CURRENCY_PROFIT, SYMBOL_CURRENCY_MARGIN)
ENUM(ENUM_SYMBOL_CALC_MODE, SYMBOL_CALC_MODE_FOREX, SYMBOL_CALC_MODE_FOREX_NO_LEVERAGE, SYMBOL_CALC_MODE_CFD,
     SYMBOL_CALC_MODE_CFDINDEX, SYMBOL_CALC_MODE_CFDLEVERAGE, SYMBOL_CALC_MODE_EXCH_STOCKS, SYMBOL_CALC_MODE_FUTURES)
ENUM(ENUM_SYMBOL_SWAP_MODE, SYMBOL_SWAP_MODE_DISABLED, SYMBOL_SWAP_MODE_POINTS, SYMBOL_SWAP_MODE_CURRENCY_SYMBOL,
     SYMBOL_SWAP_MODE_CURRENCY_MARGIN, SYMBOL_SWAP_MODE_CURRENCY_DEPOSIT, SYMBOL_SWAP_MODE_CURRENCY_PROFIT,
     SYMBOL_SWAP_MODE_INTEREST_CURRENT, SYMBOL_SWAP_MODE_INTEREST_OPEN)
ENUM(ENUM_SYMBOL_TRADE_EXECUTION, SYMBOL_TRADE_EXECUTION_REQUEST, SYMBOL_TRADE_EXECUTION_INSTANT,
     SYMBOL_TRADE_EXECUTION_MARKET, SYMBOL_TRADE_EXECUTION_EXCHANGE)

ENUM(ENUM_TRADE_REQUEST_ACTIONS, TRADE_ACTION_SLTP, TRADE_ACTION_DEAL)
ENUM(ENUM_ORDER_TYPE, ORDER_TYPE_BUY, ORDER_TYPE_SELL)
ENUM(ENUM_ORDER_TYPE_FILLING, ORDER_FILLING_FOK, ORDER_FILLING_IOC, ORDER_FILLING_RETURN)
ENUM(ENUM_ORDER_PROPERTY_INTEGER, ORDER_MAGIC)
ENUM(ENUM_ORDER_PROPERTY_STRING, ORDER_SYMBOL)
ENUM(ENUM_POSITION_PROPERTY_INTEGER, POSITION_TIME, POSITION_TYPE, POSITION_MAGIC, POSITION_IDENTIFIER)
ENUM(ENUM_POSITION_PROPERTY_DOUBLE, POSITION_VOLUME, POSITION_PROFIT, POSITION_PRICE_OPEN, POSITION_SL, POSITION_TP)
ENUM(ENUM_POSITION_PROPERTY_STRING, POSITION_SYMBOL)
ENUM(ENUM_POSITION_TYPE, POSITION_TYPE_BUY, POSITION_TYPE_SELL)
ENUM(ENUM_DEAL_PROPERTY_INTEGER, DEAL_TIME, DEAL_TYPE, DEAL_ENTRY, DEAL_MAGIC, DEAL_REASON, DEAL_POSITION_ID)
ENUM(ENUM_DEAL_PROPERTY_DOUBLE, DEAL_VOLUME, DEAL_PRICE, DEAL_COMMISSION, DEAL_SWAP, DEAL_PROFIT, DEAL_FEE, DEAL_SL,
     DEAL_TP)
ENUM(ENUM_DEAL_PROPERTY_STRING, DEAL_SYMBOL, DEAL_COMMENT)
ENUM(ENUM_DEAL_TYPE, DEAL_TYPE_BUY, DEAL_TYPE_SELL, DEAL_TYPE_BALANCE, DEAL_TYPE_CREDIT, DEAL_TYPE_BONUS)
ENUM(ENUM_DEAL_ENTRY, DEAL_ENTRY_IN, DEAL_ENTRY_OUT, DEAL_ENTRY_INOUT)
ENUM(ENUM_DEAL_REASON, DEAL_REASON_CLIENT, DEAL_REASON_EXPERT, DEAL_REASON_SL, DEAL_REASON_TP, DEAL_REASON_SO)

const int TRADE_RETCODE_REQUOTE = 10004, TRADE_RETCODE_REJECT = 10006, TRADE_RETCODE_CANCEL = 10007,
          TRADE_RETCODE_PLACED = 10008, TRADE_RETCODE_DONE = 10009, TRADE_RETCODE_DONE_PARTIAL = 10010,
          TRADE_RETCODE_TIMEOUT = 10012, TRADE_RETCODE_INVALID = 10013, TRADE_RETCODE_INVALID_VOLUME = 10014,
          TRADE_RETCODE_INVALID_PRICE = 10015, TRADE_RETCODE_INVALID_STOPS = 10016,
          TRADE_RETCODE_TRADE_DISABLED = 10017, TRADE_RETCODE_MARKET_CLOSED = 10018, TRADE_RETCODE_NO_MONEY = 10019,
          TRADE_RETCODE_PRICE_CHANGED = 10020, TRADE_RETCODE_PRICE_OFF = 10021,
          TRADE_RETCODE_TOO_MANY_REQUESTS = 10024, TRADE_RETCODE_SERVER_DISABLES_AT = 10026,
          TRADE_RETCODE_CLIENT_DISABLES_AT = 10027, TRADE_RETCODE_FROZEN = 10029, TRADE_RETCODE_INVALID_FILL = 10030,
          TRADE_RETCODE_CONNECTION = 10031, TRADE_RETCODE_ONLY_REAL = 10032, TRADE_RETCODE_LIMIT_ORDERS = 10033,
          TRADE_RETCODE_LIMIT_VOLUME = 10034, TRADE_RETCODE_INVALID_ORDER = 10035,
          TRADE_RETCODE_POSITION_CLOSED = 10036, TRADE_RETCODE_INVALID_CLOSE_VOLUME = 10038,
          TRADE_RETCODE_CLOSE_ORDER_EXIST = 10039, TRADE_RETCODE_LIMIT_POSITIONS = 10040,
          TRADE_RETCODE_LONG_ONLY = 10042, TRADE_RETCODE_SHORT_ONLY = 10043, TRADE_RETCODE_CLOSE_ONLY = 10044,
          TRADE_RETCODE_FIFO_CLOSE = 10045, TRADE_RETCODE_HEDGE_PROHIBITED = 10046;
const int SYMBOL_FILLING_FOK = 1, SYMBOL_FILLING_IOC = 2, INVALID_HANDLE = -1, CP_ACP = 0, CP_UTF8 = 65001,
          WHOLE_ARRAY = -1, ERR_HISTORY_NOT_FOUND = 4401;
const int REASON_REMOVE = 1, REASON_CHARTCHANGE = 3, REASON_CHARTCLOSE = 4, REASON_PARAMETERS = 5, REASON_ACCOUNT = 6,
          REASON_TEMPLATE = 7;
const uint COPY_TICKS_INFO = 1;
const int FILE_READ = 1, FILE_WRITE = 2, FILE_BIN = 4, FILE_TXT = 16, FILE_ANSI = 32, FILE_SHARE_READ = 128,
          FILE_REWRITE = 512, FILE_COMMON = 4096;
const int TIME_DATE = 1 << 0, TIME_SECONDS = 1 << 2, ONNX_NO_CONVERSION = 1 << 1, ONNX_USE_CPU_ONLY = 1 << 3;

struct MqlDateTime { int year; int mon; int day; };
struct MqlTick { datetime time; double bid; double ask; };
struct MqlRates { datetime time; double open; double high; double low; double close; long tick_volume; int spread;
                  long real_volume; };
struct MqlTradeRequest { ENUM_TRADE_REQUEST_ACTIONS action; ulong magic; string symbol; double volume; double price;
                         double sl; double tp; ulong deviation; ENUM_ORDER_TYPE type;
                         ENUM_ORDER_TYPE_FILLING type_filling; string comment; ulong position; };
struct MqlTradeResult { uint retcode; ulong order; double volume; };

extern const string &_Symbol;
extern const ENUM_TIMEFRAMES &_Period;
extern const double &_Point;
extern const int &_Digits;

double MathAbs(double value);
double MathCeil(double value);
double MathFloor(double value);
double MathRound(double value);
double MathMax(double one, double other);
double MathMin(double one, double other);
double MathPow(double base, double exponent);
bool MathIsValidNumber(double value);
double NormalizeDouble(double value, int digits);

string DoubleToString(double value, int digits = 8);
string IntegerToString(long number, int length = 0, ushort fill = ' ');
string TimeToString(datetime value, int mode);
int StringLen(string text);
int StringFind(string text, string match, int start = 0);
string StringSubstr(string text, int start, int length = -1);
ushort StringGetCharacter(string text, int position);
int StringReplace(string &text, const string find, const string replacement);
int StringSplit(const string text, const ushort separator, Array<string> &parts);
bool StringToLower(string &text);
int StringTrimLeft(string &text);
int StringTrimRight(string &text);

datetime TimeCurrent();
datetime TimeTradeServer();
datetime TimeGMT();
bool TimeToStruct(datetime time, MqlDateTime &date);
datetime StructToTime(MqlDateTime &date);
int PeriodSeconds(ENUM_TIMEFRAMES period);

int GetLastError();
void ResetLastError();
bool IsStopped();
void Sleep(int milliseconds);
void ExpertRemove();
bool EventSetTimer(int seconds);
void EventKillTimer();
bool ChartSetSymbolPeriod(long chart, string name, ENUM_TIMEFRAMES period);
bool SendNotification(string text);
int MQLInfoInteger(int property);
int TerminalInfoInteger(int property);
string TerminalInfoString(int property);

datetime GlobalVariableSet(string name, double value);
double GlobalVariableGet(string name);

int FileOpen(string name, int flags, short delimiter = '\t', uint codepage = CP_ACP);
void FileClose(int file);
bool FileSeek(int file, long offset, ENUM_FILE_POSITION origin);
ulong FileSize(int file);
uint FileWriteString(int file, const string text, int length = -1);
bool FileIsExist(const string name, int common = 0);
bool FileDelete(const string name, int common = 0);
bool FileMove(const string source, int common, const string destination, int flags);

long OnnxCreateFromBuffer(const Array<uchar> &buffer, ulong flags);
bool OnnxSetInputShape(long handle, long index, const Array<ulong> &shape);
bool OnnxSetOutputShape(long handle, long index, const Array<ulong> &shape);
bool OnnxRelease(long handle);

long AccountInfoInteger(ENUM_ACCOUNT_INFO_INTEGER property);
double AccountInfoDouble(ENUM_ACCOUNT_INFO_DOUBLE property);
string AccountInfoString(ENUM_ACCOUNT_INFO_STRING property);
int SymbolsTotal(bool selected);
string SymbolName(int position, bool selected);
bool SymbolExist(const string name, bool &custom);
bool SymbolSelect(string name, bool select);
long SymbolInfoInteger(string name, ENUM_SYMBOL_INFO_INTEGER property);
double SymbolInfoDouble(string name, ENUM_SYMBOL_INFO_DOUBLE property);
string SymbolInfoString(string name, ENUM_SYMBOL_INFO_STRING property);
bool SymbolInfoTick(string name, MqlTick &tick);
bool SymbolInfoMarginRate(string name, ENUM_ORDER_TYPE type, double &initial, double &maintenance);
bool SymbolInfoSessionTrade(string name, ENUM_DAY_OF_WEEK day, uint index, datetime &from, datetime &to);

long SeriesInfoInteger(string name, ENUM_TIMEFRAMES period, ENUM_SERIES_INFO_INTEGER property);
int CopyRates(string name, ENUM_TIMEFRAMES period, int start, int count, Array<MqlRates> &rates);
int CopyRates(string name, ENUM_TIMEFRAMES period, datetime start, int count, Array<MqlRates> &rates);
int CopyRates(string name, ENUM_TIMEFRAMES period, datetime start, datetime stop, Array<MqlRates> &rates);
int CopyTime(string name, ENUM_TIMEFRAMES period, int start, int count, Array<datetime> &times);
int CopyTicksRange(const string name, Array<MqlTick> &ticks, uint flags, ulong from_msc, ulong to_msc);
datetime iTime(const string name, ENUM_TIMEFRAMES period, int shift);
int iBarShift(const string name, ENUM_TIMEFRAMES period, datetime time, bool exact = false);

bool OrderSend(MqlTradeRequest &request, MqlTradeResult &result);
bool OrderCalcProfit(ENUM_ORDER_TYPE type, string name, double volume, double open, double close, double &profit);
bool OrderCalcMargin(ENUM_ORDER_TYPE type, string name, double volume, double price, double &margin);
int OrdersTotal();
ulong OrderGetTicket(int index);
long OrderGetInteger(ENUM_ORDER_PROPERTY_INTEGER property);
string OrderGetString(ENUM_ORDER_PROPERTY_STRING property);
int PositionsTotal();
ulong PositionGetTicket(int index);
long PositionGetInteger(ENUM_POSITION_PROPERTY_INTEGER property);
double PositionGetDouble(ENUM_POSITION_PROPERTY_DOUBLE property);
string PositionGetString(ENUM_POSITION_PROPERTY_STRING property);
bool HistorySelect(datetime from, datetime to);
bool HistorySelectByPosition(ulong position);
int HistoryDealsTotal();
ulong HistoryDealGetTicket(int index);
long HistoryDealGetInteger(ulong ticket, ENUM_DEAL_PROPERTY_INTEGER property);
double HistoryDealGetDouble(ulong ticket, ENUM_DEAL_PROPERTY_DOUBLE property);
string HistoryDealGetString(ulong ticket, ENUM_DEAL_PROPERTY_STRING property);

template <class T> void ZeroMemory(T &value) { value = T(); }
template <class T> int ArraySize(const Array<T> &array) { return array.size; }
template <class T> int ArrayResize(Array<T> &array, int size, int reserve = 0) { array.resize(size); return size; }
template <class T> bool ArraySetAsSeries(Array<T> &array, bool flag) { array.series = flag; return true; }
template <class T> int ArrayInitialize(Array<T> &array, T value) {
  for (int index = 0; index < array.size; index++) array[index] = value;
  return array.size;
}
template <class T> int ArrayCopy(Array<T> &to, const Array<T> &from, int to_start, int from_start, int count) {
  static_assert(std::is_trivially_copyable_v<T>, "the terminal copies only simple structures");
  if (to.size < to_start + count) to.resize(to_start + count);
  for (int index = 0; index < count; index++) to[to_start + index] = from[from_start + index];
  return count;
}
template <class T> bool ArrayRemove(Array<T> &array, uint start, uint count) {
  static_assert(std::is_trivially_copyable_v<T>, "the terminal removes only simple structures");
  for (long index = start; index + count < array.size; index++) array[index] = array[index + count];
  array.resize(array.size - (int)count);
  return true;
}
template <class T> bool FileSave(const string name, Array<T> &buffer, int common = 0) {
  static_assert(std::is_trivially_copyable_v<T>, "only simple structures go into files");
  return host::save(name, buffer.items, (long)sizeof(T) * buffer.size, common);
}
template <class T> long FileLoad(const string name, Array<T> &buffer, int common = 0) {
  const std::string *content = host::load(name, common);
  if (content) host::fill(buffer, *content);
  return content ? buffer.size : -1;
}
template <class... T> bool OnnxRun(long handle, ulong flags, T &...arrays) {
  host::Tensor tensors[] = {host::tensor(arrays)...};
  return host::onnx_run(handle, flags, tensors, (int)sizeof...(arrays));
}
template <class... T> void Print(const T &...parts) { host::say("journal", (parts + ...)); }
template <class... T> void Alert(const T &...parts) { host::say("alerts", (parts + ...)); }
template <class... T> void Comment(const T &...parts) { host::say("chart", (parts + ...)); }

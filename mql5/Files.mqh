// Shared by the EA and the export script.

// A symbol's name without the characters that Windows bars from file names.
string FileSafe(const string symbol)
  {
   string barred = "\\/:*?\"<>|";
   string name = symbol;
   for(int at = 0; at < StringLen(barred); at++)
      StringReplace(name, StringSubstr(barred, at, 1), "-");
   return name;
  }

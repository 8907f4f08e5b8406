// Reads Delta tables with stock Delta Kernel. It speaks the protocol of process.ts, and spells values as protocol.py does.
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.delta.kernel.Scan;
import io.delta.kernel.Table;
import io.delta.kernel.data.*;
import io.delta.kernel.defaults.engine.DefaultEngine;
import io.delta.kernel.engine.Engine;
import io.delta.kernel.expressions.*;
import io.delta.kernel.internal.InternalScanFileUtils;
import io.delta.kernel.internal.data.ScanStateRow;
import io.delta.kernel.internal.util.Utils;
import io.delta.kernel.types.*;
import java.io.*;
import java.math.*;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.*;

public class DeltaKernel {
  static final ObjectMapper JSON = new ObjectMapper();
  static final Engine ENGINE = DefaultEngine.create(new org.apache.hadoop.conf.Configuration());
  static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS");
  static final LocalDateTime EPOCH = LocalDateTime.of(1970, 1, 1, 0, 0);

  public static void main(String[] arguments) throws IOException {
    var answers = new PrintStream(new FileOutputStream(FileDescriptor.out), true, "UTF-8");
    System.setOut(System.err);
    var requests = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = requests.readLine()) != null; ) {
      Map<String, Object> answer;
      try {
        answer = Map.of("result", read(JSON.readTree(line).get("args")));
      } catch (Exception error) {
        var trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        answer = Map.of("error", trace.toString());
      }
      answers.println(JSON.writeValueAsString(answer));
    }
  }

  /** Kernel only skips files by a filter, and leaves the rows of the others to its caller. */
  static List<Object> read(JsonNode args) throws IOException {
    var table = Table.forPath(ENGINE, args.get("folder").asText());
    var snapshot =
        args.has("version")
            ? table.getSnapshotAsOfVersion(ENGINE, args.get("version").asLong())
            : table.getLatestSnapshot(ENGINE);
    var builder = snapshot.getScanBuilder();
    if (args.has("filter")) builder = builder.withFilter(predicate(args.get("filter"), snapshot.getSchema()));
    var scan = builder.build();
    var state = scan.getScanState(ENGINE);
    var rows = new ArrayList<Object>();
    for (var files : scan.getScanFiles(ENGINE).toInMemoryList()) {
      for (var file : files.getRows().toInMemoryList()) {
        var status = Utils.singletonCloseableIterator(InternalScanFileUtils.getAddFileStatus(file));
        var stored =
            ENGINE
                .getParquetHandler()
                .readParquetFiles(status, ScanStateRow.getPhysicalDataReadSchema(state), Optional.empty())
                .map(result -> result.getData());
        for (var batch : Scan.transformPhysicalData(ENGINE, state, file, stored).toInMemoryList()) {
          var data = batch.getData();
          for (int row = 0; row < data.getSize(); row++) rows.add(struct(data.getSchema(), data::getColumnVector, row));
        }
      }
    }
    return rows;
  }

  static Predicate predicate(JsonNode filter, StructType schema) {
    var name = filter.get("column").asText();
    var operator = filter.get("operator").asText();
    var column = new Column(name);
    if (operator.startsWith("IS ")) return new Predicate(operator.replace(' ', '_'), column);
    var literals = new ArrayList<Literal>();
    for (var value : filter.get("values")) literals.add(literal(value.asText(), schema.get(name).getDataType()));
    return switch (operator) {
      case "IN" -> new Or(new Predicate("=", column, literals.get(0)), new Predicate("=", column, literals.get(1)));
      case "!=" -> new Predicate("NOT", new Predicate("=", column, literals.get(0)));
      default -> new Predicate(operator, column, literals.get(0));
    };
  }

  static Literal literal(String text, DataType type) {
    if (type instanceof BooleanType) return Literal.ofBoolean(Boolean.parseBoolean(text));
    if (type instanceof IntegerType) return Literal.ofInt(Integer.parseInt(text));
    if (type instanceof LongType) return Literal.ofLong(Long.parseLong(text));
    if (type instanceof FloatType) return Literal.ofFloat(Float.parseFloat(text));
    if (type instanceof DoubleType) return Literal.ofDouble(Double.parseDouble(text));
    if (type instanceof DecimalType d) return Literal.ofDecimal(new BigDecimal(text), d.getPrecision(), d.getScale());
    if (type instanceof DateType) return Literal.ofDate((int) LocalDate.parse(text).toEpochDay());
    if (type instanceof BinaryType) return Literal.ofBinary(HexFormat.of().parseHex(text));
    if (type instanceof StringType) return Literal.ofString(text);
    long micros = ChronoUnit.MICROS.between(EPOCH, LocalDateTime.parse(text.replace("Z", "")));
    return type instanceof TimestampType ? Literal.ofTimestamp(micros) : Literal.ofTimestampNtz(micros);
  }

  static Object struct(StructType type, java.util.function.IntFunction<ColumnVector> columns, int row) {
    var members = new LinkedHashMap<String, Object>();
    for (int at = 0; at < type.length(); at++) {
      if (!type.at(at).getName().startsWith("_")) members.put(type.at(at).getName(), printed(columns.apply(at), row));
    }
    return members;
  }

  static Object printed(ColumnVector column, int row) {
    if (column.isNullAt(row)) return null;
    var type = column.getDataType();
    if (type instanceof StructType fields) return struct(fields, column::getChild, row);
    if (type instanceof ArrayType) {
      var list = column.getArray(row);
      var items = new ArrayList<Object>();
      for (int at = 0; at < list.getSize(); at++) items.add(printed(list.getElements(), at));
      return items;
    }
    if (type instanceof MapType) {
      var map = column.getMap(row);
      var entries = new LinkedHashMap<String, Object>();
      for (int at = 0; at < map.getSize(); at++) entries.put("" + printed(map.getKeys(), at), printed(map.getValues(), at));
      return entries;
    }
    if (type instanceof BooleanType) return column.getBoolean(row);
    if (type instanceof IntegerType) return column.getInt(row);
    if (type instanceof LongType) return Long.toString(column.getLong(row));
    if (type instanceof FloatType) return shortest(column.getFloat(row));
    if (type instanceof DoubleType) return column.getDouble(row);
    if (type instanceof DecimalType) return column.getDecimal(row).toPlainString();
    if (type instanceof DateType) return LocalDate.ofEpochDay(column.getInt(row)).toString();
    if (type instanceof BinaryType) return HexFormat.of().formatHex(column.getBinary(row));
    if (type instanceof StringType) return column.getString(row);
    return TIME.format(EPOCH.plus(column.getLong(row), ChronoUnit.MICROS)) + (type instanceof TimestampType ? "Z" : "");
  }

  static BigDecimal shortest(float value) {
    for (int digits = 1; ; digits++) {
      var rounded = new BigDecimal(value).round(new MathContext(digits));
      if (rounded.floatValue() == value) return rounded;
    }
  }
}
